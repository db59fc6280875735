-- Keeps ARGV[3] as the record of broker ARGV[1] in KEYS[1] for ARGV[2] seconds;
-- an empty one is removed. Returns the other brokers, each followed by its record.
-- A field is stored as its time of expiry, a space and the record.
local now = tonumber(redis.call('TIME')[1])
if ARGV[3] == '' then
  redis.call('HDEL', KEYS[1], ARGV[1])
else
  redis.call('HSET', KEYS[1], ARGV[1], (now + ARGV[2]) .. ' ' .. ARGV[3])
  redis.call('EXPIRE', KEYS[1], ARGV[2])
end
local fields, others = redis.call('HGETALL', KEYS[1]), {}
for i = 1, #fields, 2 do
  local broker, expiry, record = fields[i], string.match(fields[i + 1], '^(%d+) (.*)')
  if not expiry or tonumber(expiry) < now then
    redis.call('HDEL', KEYS[1], broker)
  elseif broker ~= ARGV[1] then
    table.insert(others, broker)
    table.insert(others, record)
  end
end
return others
