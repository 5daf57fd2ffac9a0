package engine

import "testing"

func TestLocalWindowsAreShownInTheirZoneUnlessOneIsSet(t *testing.T) {
	const window = "WINDOW TUMBLING (SIZE 1 DAY, TIME ZONE 'Asia/Tokyo')"
	r := newTapRig(t, "never")
	r.tap(0, 1, "a")
	r.run("CREATE TABLE daily AS SELECT gate, COUNT(*) AS n FROM taps %s GROUP BY gate;", window)
	for _, step := range [][2]string{
		{"SELECT WINDOWSTART, COUNT(*) FROM taps " + window + ";", "Asia/Tokyo"},
		{"SELECT * FROM daily;", "Asia/Tokyo"},
		{"SELECT * FROM taps;", "UTC"},
	} {
		if got := r.run("%s", step[0]).header.Zone; got != step[1] {
			t.Errorf("%s is shown in %s, want %s", step[0], got, step[1])
		}
	}
	r.run("SET 'tumble.timezone' = 'UTC';")
	if got := r.run("SELECT * FROM daily;").header.Zone; got != "UTC" {
		t.Errorf("with UTC set, the table is shown in %s", got)
	}
}
