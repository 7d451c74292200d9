package event

import "strconv"

// Names hands out the names of one object's members, so that no value overwrites another.
// It holds, for each name in use, the last number that was tried on it.
type Names map[string]int

// Take returns name or, if that is in use, the first free one of name_2, name_3 and so on.
func (n Names) Take(name string) string {
	free := name
	for n[free] > 0 {
		n[name]++
		free = name + "_" + strconv.Itoa(n[name])
	}
	n[free] = 1
	return free
}
