// The stand-in's page. It always misbehaves as X's does: a button flips well before its request
// leaves, so a reload cancels it; buttons ignore synthetic mouse input; ancestors, quotes and
// replies have buttons of their own; other timelines are fetched too; more comes on scroll.
//
// `quirks` adds more:
//   silent            fetches nothing
//   old_names         uses the earlier names of operations
//   on_following      Home opens on its second tab
//   no_focal          a permalink draws every post but its own
//   crossed_wires     buttons and the composer act on the first post of the page
//   sends_twice       repeats each write request
//   reloads           reloads itself between the flip and the request
//   draft             the composer holds the owner's words
//   draft_picture     the composer holds the owner's picture
//   slow_submit       the submit button takes no clicks for two seconds after typing
//   no_menu           the repost button opens nothing
//   renamed_writes    sends writes under names that xgate does not know
//   sends_on_leaving  holds a write back until the page closes
//   no_tabs           Home has no tabs
//   replies_closed    a permalink has no composer
const SEND_AFTER = 120;
const path = location.pathname.slice("/x".length);
const query = new URLSearchParams(location.search);
let current, firstId, focalId;

function add(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

async function graphql(operation, variables, method = "GET") {
  const url = `/x/i/api/graphql/${Math.random().toString(36).slice(2)}/${operation}`;
  const response = method === "GET"
    ? await fetch(`${url}?variables=${encodeURIComponent(JSON.stringify(variables))}`)
    : await fetch(url, { method, body: JSON.stringify({ variables }) });
  return response.json();
}

function send(operation, variables) {
  if (quirks.has("reloads")) return setTimeout(() => location.reload(), SEND_AFTER / 2);
  if (quirks.has("renamed_writes")) operation += "V2";
  if (quirks.has("sends_on_leaving")) {
    const body = JSON.stringify({ variables });
    return (onpagehide = () => navigator.sendBeacon(`/x/i/api/graphql/a/${operation}`, body));
  }
  setTimeout(() => {
    graphql(operation, variables, "POST");
    if (quirks.has("sends_twice")) graphql(operation, variables, "POST");
  }, SEND_AFTER);
}

function* find(value, key) {
  if (value === null || typeof value !== "object") return;
  if (key in value) return yield value;
  for (const part of Object.values(value)) yield* find(part, key);
}

function toggle(parent, id, done, names, operations) {
  const button = add(parent, "button", { "data-testid": names[+done] }, names[0]);
  const flip = () => {
    const field = operations[+done] === "DeleteRetweet" ? "source_tweet_id" : "tweet_id";
    send(operations[+done], { [field]: quirks.has("crossed_wires") ? firstId : id });
    done = !done;
    button.dataset.testid = names[+done];
  };
  button.onclick = event => {
    if (event.isTrusted) return;
    if (names[0] !== "retweet") return flip();
    if (quirks.has("no_menu")) return;
    setTimeout(() => {
      const item = add(document.body, "div", { "data-testid": `${names[+done]}Confirm` }, "Sure?");
      item.onclick = () => (item.remove(), flip());
    }, 30);
  };
}

function draw(parent, post, quoted = false) {
  const { rest_id: id, legacy } = post ?? {};
  if (!legacy || (id === focalId && quirks.has("no_focal"))) return;
  firstId ??= id;
  const tabindex = id === focalId && !quoted ? -1 : 0;
  const box = quoted
    ? add(parent, "div", { role: "link" })
    : add(parent, "article", { "data-testid": "tweet", tabindex, style: "min-height: 200px" });
  add(box, "div", { "data-testid": "tweetText" }, legacy.full_text);
  if (!quoted) draw(box, post.quoted_status_result?.result, true); // before the post's own time
  add(add(box, "a", { href: `/someone/status/${id}` }), "time", {}, "1h");
  toggle(box, id, !!legacy.favorited, ["like", "unlike"], ["FavoriteTweet", "UnfavoriteTweet"]);
  toggle(box, id, !!legacy.retweeted, ["retweet", "unretweet"], ["CreateRetweet", "DeleteRetweet"]);
  toggle(box, id, !!legacy.bookmarked, ["bookmark", "removeBookmark"],
    ["CreateBookmark", "DeleteBookmark"]);
}

function composer() {
  const form = add(header, "div");
  const attributes = { "data-testid": "tweetTextarea_0", style: "white-space: pre-wrap; padding: 9px" };
  const box = add(form, "div", attributes, quirks.has("draft") ? "An old draft" : "");
  const submit = add(form, "button",
    { "data-testid": "tweetButtonInline", "aria-disabled": "true" }, "Post");
  box.onclick = () => ((box.contentEditable = true), box.focus()); // until then, typing is lost
  box.addEventListener("beforeinput", event => {
    event.preventDefault(); // X's editor keeps its own text
    box.textContent = (getSelection().isCollapsed ? box.textContent : "") + event.data;
    const weight = [...box.textContent].reduce((sum, c) => sum + (c > "\u10ff" ? 2 : 1), 0);
    setTimeout(() => submit.setAttribute("aria-disabled", weight > 280), 30);
    if (quirks.has("slow_submit")) {
      submit.style.pointerEvents = "none";
      setTimeout(() => (submit.style.pointerEvents = ""), 2000);
    }
    window.onbeforeunload = leaving => leaving.preventDefault();
  });
  submit.onclick = () => {
    if (submit.getAttribute("aria-disabled") === "true" || submit.style.pointerEvents) return;
    const parent = quirks.has("crossed_wires") ? firstId : focalId;
    send("CreateTweet", {
      tweet_text: box.textContent,
      media: { media_entities: quirks.has("draft_picture") ? [{ media_id: "1" }] : [] },
      ...(focalId && { reply: { in_reply_to_tweet_id: parent } }),
    });
    box.textContent = "";
  };
}

async function load(feed) {
  const { operation, variables, cursor } = feed;
  feed.cursor = null;
  const method = cursor && operation.startsWith("Home") ? "POST" : "GET";
  const reply = await graphql(operation, { ...variables, ...(cursor && { cursor }) }, method);
  if (feed !== current) return;
  const rows = [...find(reply, "itemType")];
  for (const row of rows) {
    if (row.tweet_results) draw(column, row.tweet_results.result);
    else add(column, "div", { style: "height: 200px" });
  }
  const bottom = [...find(reply, "cursorType")].find(each => each.cursorType === "Bottom");
  feed.cursor = rows.length ? bottom?.value : null;
  loadMoreAtBottom();
}

function loadMoreAtBottom() {
  const atBottom = scrollY + innerHeight > document.documentElement.scrollHeight - 100;
  if (atBottom && current?.cursor) load(current);
}

function show(operation, variables = {}) {
  column.replaceChildren();
  return load((current = { operation, variables }));
}

async function route() {
  const [, first, second, third] = path.split("/");
  if (path === "/home") {
    const tabs = ["HomeTimeline", "HomeLatestTimeline"];
    const role = quirks.has("no_tabs") ? "link" : "tab";
    for (const name of tabs) add(header, "a", { role }, "Tab").onclick = () => show(name);
    composer();
    return show(tabs[+quirks.has("on_following")]);
  }
  graphql("HomeTimeline", {});
  if (first === "notifications") {
    if (second) graphql("NotificationsTimeline", { timeline_type: "All" });
    return show("NotificationsTimeline", { timeline_type: second ? "Mentions" : "All" });
  }
  if (path === "/i/history") return show("Bookmarks");
  if (second === "lists") {
    graphql("ListLatestTweetsTimeline", { listId: "1" }); // a pinned list
    return show("ListLatestTweetsTimeline", { listId: third });
  }
  if (path === "/search") {
    const product = query.get("f") === "live" ? "Latest" : "Top";
    return show("SearchTimeline", { rawQuery: query.get("q"), product });
  }
  if (second === "status") {
    await show("TweetDetail", { focalTweetId: (focalId = third) });
    return quirks.has("replies_closed") || composer();
  }
  const found = await graphql("UserByScreenName", { screen_name: first });
  const userId = found.data.user?.result.rest_id;
  if (userId) show(quirks.has("old_names") ? "UserTweets" : "UserOriginalsTimeline", { userId });
}

const header = add(document.body, "header");
const column = add(document.body, "main", { "data-testid": "primaryColumn" });
add(header, "button", { "data-testid": "SideNav_AccountSwitcher_Button" }, "Owner");
addEventListener("scroll", loadMoreAtBottom);
if (!quirks.has("silent")) route();
