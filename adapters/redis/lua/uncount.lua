-- Takes one off the count KEYS[1], unless it has expired.
if tonumber(redis.call('GET', KEYS[1]) or 0) > 0 then
  redis.call('DECR', KEYS[1])
end
return 0
