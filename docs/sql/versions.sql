WITH sides AS (
  SELECT stack,
    CASE WHEN labels['version'] = '1.4' THEN value ELSE 0 END AS base,
    CASE WHEN labels['version'] = '1.5' THEN value ELSE 0 END AS value
  FROM samples
  WHERE name = 'api' AND type = 'cpu' AND unit = 'nanoseconds'
    AND labels['version'] IN ('1.4', '1.5')
),
whole AS (SELECT sum(base) AS all_base, sum(value) AS all_value FROM sides),
calls AS (SELECT base, value, explode(array_distinct(stack)) AS function FROM sides)
SELECT function, sum(base) AS base, sum(value) AS total,
  round(100 * (sum(value) / nullif(all_value, 0) - sum(base) / nullif(all_base, 0)), 2) AS points
FROM calls CROSS JOIN whole
GROUP BY function, all_base, all_value
ORDER BY points DESC, function;
