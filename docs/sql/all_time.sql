SELECT coalesce(function, '(all)') AS function, sum(self) AS self, sum(total) AS total
FROM history
WHERE name = 'api' AND type = 'cpu' AND unit = 'nanoseconds'
GROUP BY 1
ORDER BY 2 DESC, 3 DESC, 1;
