-- Adds one to the count KEYS[1] if it is below ARGV[1]. A count lasts ARGV[2] ms from its first use.
-- Returns whether it did, the count, and the ms that are left.
local used = redis.call('INCR', KEYS[1])
local left = redis.call('PTTL', KEYS[1])
if left < 0 then
  left = tonumber(ARGV[2])
  redis.call('PEXPIRE', KEYS[1], left)
end
if used > tonumber(ARGV[1]) then
  return {0, redis.call('DECR', KEYS[1]), left}
end
return {1, used, left}
