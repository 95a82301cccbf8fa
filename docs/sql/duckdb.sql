SET VARIABLE archive = 'archive';
CREATE MACRO archived(t) AS TABLE FROM read_parquet(getvariable('archive') || '/' || t || '/*/*/*.parquet',
  hive_partitioning = true, hive_types = {day: DATE, name: VARCHAR});
CREATE VIEW sessions AS FROM archived('sessions');
CREATE VIEW markers AS FROM archived('markers');
CREATE VIEW counters AS FROM archived('counters');
CREATE VIEW samples AS SELECT *, stack[-1] AS leaf,
  array_to_string(list_transform(stack, lambda f: replace(f, ';', ':')), ';') AS folded,
  array_to_string(list_transform(stack, lambda f, i: replace(f || sites[i], ';', ':'))[-10:], ';') AS last_calls
FROM archived('samples');
CREATE MACRO explode(list) AS unnest(list);
CREATE VIEW crashes AS FROM archived('crashes');
CREATE VIEW summaries AS FROM archived('summaries');
