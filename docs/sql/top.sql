WITH calls AS (
  SELECT leaf, value, explode(array_distinct(stack)) AS function
  FROM samples
  WHERE type = 'cpu' AND unit = 'nanoseconds'
)
SELECT function, sum(CASE WHEN function = leaf THEN value ELSE 0 END) AS self, sum(value) AS total
FROM calls
GROUP BY function
ORDER BY self DESC, total DESC, function;
