SET archive = archive;
SET spark.sql.sources.partitionColumnTypeInference.enabled = false;
CREATE TEMPORARY VIEW sessions USING parquet OPTIONS (path '${archive}/sessions');
CREATE TEMPORARY VIEW markers USING parquet OPTIONS (path '${archive}/markers');
CREATE TEMPORARY VIEW counters USING parquet OPTIONS (path '${archive}/counters');
CREATE TEMPORARY VIEW samples AS SELECT *, try_element_at(stack, -1) AS leaf,
  array_join(transform(stack, f -> replace(f, ';', ':')), ';') AS folded,
  substring_index(array_join(transform(stack, (f, i) -> replace(f || sites[i], ';', ':')), ';'), ';', -10) AS last_calls
FROM parquet.`${archive}/samples`;
CREATE TEMPORARY VIEW crashes USING parquet OPTIONS (path '${archive}/crashes');
CREATE TEMPORARY VIEW summaries USING parquet OPTIONS (path '${archive}/summaries');
