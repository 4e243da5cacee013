-- Sends the requests of a file in turn, and checks each reply.
-- The file has two lines a request: the raw request in hex, then text that marks a right reply.
local requests, marks, turn = {}, {}, 0
local threads = {}
wrong = 0

function setup(thread)
  threads[#threads + 1] = thread
end

function init(args)
  local file = io.open(args[1])
  for hex in file:lines() do
    requests[#requests + 1] = hex:gsub("..", function(pair) return string.char(tonumber(pair, 16)) end)
    marks[file:read()] = true
  end
  status_wanted = tonumber(args[2])
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, _, body)
  if status == status_wanted then
    for mark in pairs(marks) do
      if body:find(mark, 1, true) then return end
    end
  end
  wrong = wrong + 1
end

function done(summary, latency)
  local failed = summary.errors.connect + summary.errors.read + summary.errors.write
  for _, thread in ipairs(threads) do failed = failed + thread:get("wrong") end
  io.write(string.format("\n%d %d %d %d\n", summary.requests, summary.duration, latency:percentile(99), failed))
end
