-- Adds ARGV[1] to the count KEYS[1], or as much as keeps it within ARGV[2]. A count lasts ARGV[3] ms from its first use.
-- Returns how much it added, the count, and the ms that are left.
local added = math.max(0, math.min(ARGV[1], ARGV[2] - (redis.call('GET', KEYS[1]) or 0)))
local used = redis.call('INCRBY', KEYS[1], added)
local left = redis.call('PTTL', KEYS[1])
if left < 0 then
  left = tonumber(ARGV[3])
  redis.call('PEXPIRE', KEYS[1], left)
end
return {added, used, left}
