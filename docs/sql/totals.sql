SELECT session_name, kind, type, unit, sum(value) AS total
FROM samples
WHERE NOT snapshot
GROUP BY session_name, kind, type, unit
ORDER BY session_name, kind, type, unit;
