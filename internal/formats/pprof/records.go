package pprof

// Records counts the samples, locations, functions and strings of a protobuf profile, for a
// caller that cannot spare the memory that Parse allows them.
func Records(data []byte) int { return scan(data).records }
