SELECT store, session, session_name, max_by(status, revision) AS status
FROM sessions
GROUP BY store, session, session_created, session_name
ORDER BY store, session;
