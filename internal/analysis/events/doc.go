// Package events answers what is asked about markers and counters: their summaries, the slowest
// intervals, and the latency of requests over time. Like package analysis, it gives plain data.
package events
