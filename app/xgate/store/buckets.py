"""The token bucket, in Lua, for the scripts that limit callers and sources."""

from xgate.store.redis import LUA_NOW

# A missing bucket is a full one, so each is set to expire once it would have refilled.
LUA_BUCKETS = (
    LUA_NOW
    + """
local function level(name, size, per_second)
  local stored = redis.call('HMGET', name, 'tokens', 'at')
  if not stored[1] then return size end
  local refill = math.max(0, now - tonumber(stored[2])) * per_second
  return math.min(size, tonumber(stored[1]) + refill)
end

local function set_level(name, tokens, size, per_second)
  local function exact(number) return string.format('%.6f', number) end
  redis.call('HSET', name, 'tokens', exact(tokens), 'at', exact(now))
  redis.call('EXPIRE', name, string.format('%d', math.ceil((size - tokens) / per_second) + 1))
end

local function milliseconds_until(wanted, tokens, per_second)
  return math.ceil((wanted - tokens) / per_second * 1000)
end
"""
)
