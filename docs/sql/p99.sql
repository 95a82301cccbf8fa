WITH ranked AS (
  SELECT labels['host'] AS host, duration_ns,
    row_number() OVER (PARTITION BY labels['host'] ORDER BY duration_ns) AS place,
    count(*) OVER (PARTITION BY labels['host']) AS timed
  FROM markers
  WHERE name = 'api' AND marker = 'GET /orders' AND duration_ns IS NOT NULL
)
SELECT host, timed, min(duration_ns) AS p99_ns
FROM ranked
WHERE 100 * place >= 99 * timed
GROUP BY host, timed
ORDER BY p99_ns DESC, host;
