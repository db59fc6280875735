-- Returns a value other than ARGV[3] that a living broker (KEYS[1]) holds in
-- KEYS[2]. If there is none, broker ARGV[1] holds ARGV[3] for ARGV[2] seconds.
local held = redis.call('HGETALL', KEYS[2])
for i = 1, #held, 2 do
  local broker, value = held[i], held[i + 1]
  if not redis.call('ZSCORE', KEYS[1], broker) then
    redis.call('HDEL', KEYS[2], broker)
  elseif broker ~= ARGV[1] and value ~= ARGV[3] then
    return value
  end
end
redis.call('HSET', KEYS[2], ARGV[1], ARGV[3])
redis.call('EXPIRE', KEYS[2], ARGV[2])
return ARGV[3]
