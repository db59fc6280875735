-- Logs and publishes messages, and returns how many of them were fenced.
-- ARGV[1] is the life of a new log in seconds. Each key is one message's log and
-- has three more arguments: channel, number and payload. Number 0 is not logged.
local call, pcall, keys, args = redis.call, redis.pcall, KEYS, ARGV
local fenced, failure = 0, nil
for i = 1, #keys do
  local log, channel, seq, payload = keys[i], args[3 * i - 1], args[3 * i], args[3 * i + 1]
  local added = seq == '0' or pcall('XADD', log, 'NOMKSTREAM', seq, 'e', payload)
  if not added then
    added = call('XADD', log, seq, 'e', payload)
    call('EXPIRE', log, args[1])
  end
  if type(added) ~= 'table' then
    call('SPUBLISH', channel, payload)
  elseif string.find(added.err, 'equal or smaller', 1, true) then
    fenced = fenced + 1
  else
    failure = added -- the other messages still go
  end
end
return failure or fenced
