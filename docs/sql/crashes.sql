SELECT signature, max_by(title, time) AS title, count(*) AS crashes,
  count(DISTINCT store) AS stores, min_by(labels['version'], time) AS first_version
FROM crashes
GROUP BY signature
ORDER BY crashes DESC, signature;
