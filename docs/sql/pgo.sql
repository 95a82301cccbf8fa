SELECT translate(coalesce(last_calls, ''), chr(10), ' ') || ' ' || sum(value) AS line
FROM samples
WHERE name = 'api' AND kind = 'cpu' AND type = 'samples'
GROUP BY last_calls;
