CREATE TEMPORARY VIEW summarised_spans AS
SELECT DISTINCT store, session, session_created, subject, kind, type, unit, batch, after_record, through_record, span_start, span_end
FROM summaries
WHERE function IS NULL;
CREATE TEMPORARY VIEW latest_summaries AS
SELECT * FROM summaries s
WHERE NOT EXISTS (
  SELECT 1 FROM summarised_spans later
  WHERE later.store = s.store AND later.session = s.session AND later.session_created = s.session_created
    AND later.subject = s.subject AND later.batch > s.batch
    AND later.after_record <= s.after_record AND later.through_record >= s.through_record
    AND later.span_start <= s.span_start AND later.span_end >= s.span_end);
CREATE TEMPORARY VIEW history AS
SELECT day, name, session_name, store, session, labels, time, kind, type, unit, function, self, total, true AS summarised
FROM latest_summaries
WHERE subject = 'samples' AND NOT snapshot
UNION ALL
SELECT day, name, session_name, store, session, labels, time, kind, type, unit, function,
  CASE WHEN function IS NULL OR function = leaf THEN value ELSE 0 END, value, false
FROM (
  SELECT d.*, explode(array_append(array_distinct(stack), CAST(NULL AS STRING))) AS function FROM samples d
  WHERE NOT snapshot AND NOT EXISTS (
    SELECT 1 FROM summarised_spans s
    WHERE s.store = d.store AND s.session = d.session AND s.session_created = d.session_created
      AND s.kind = d.kind AND s.type = d.type AND s.unit = d.unit
      AND d.record > s.after_record AND d.record <= s.through_record AND d.time >= s.span_start AND d.time < s.span_end));
