package recorder

import "testing"

func TestALeakSetsOffAFewAlarmsAndOneNearTheEnd(t *testing.T) {
	const limit = 8 << 30
	w := memoryWatch{peak: 20 << 20}
	w.lower(limit)
	var alarms, last int64
	for size := int64(20 << 20); size < limit; size += 1 << 20 {
		if alarm, _ := w.observe(size); alarm {
			alarms, last = alarms+1, size
		}
	}
	if alarms > 40 || last < limit/100*98 {
		t.Errorf("%d alarms, the last at %d", alarms, last)
	}
}

func TestASawtoothSetsOffNoAlarmOnceItIsKnown(t *testing.T) {
	w := memoryWatch{peak: 500 << 20}
	for minute := range 5 {
		w.lower(1 << 30)
		for step := range int64(1000) {
			if alarm, _ := w.observe(500<<20 + step%100*4<<20); alarm && minute > 0 {
				t.Fatalf("an alarm in minute %d", minute)
			}
		}
	}
}
