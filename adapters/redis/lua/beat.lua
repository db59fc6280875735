-- Keeps broker ARGV[1] among the living, KEYS[1], for ARGV[2] more seconds, and
-- removes the dead. Returns 1 if the broker was not among them.
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
local joined = redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return joined
