package disk

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// temporarySuffixes end the names under which programs write a file, or keep a copy of it.
var temporarySuffixes = []string{
	".filepart",   // WinSCP
	".crdownload", // browsers
	".download",
	".part",
	".partial",   // rclone
	".tmp",       // Office, Syncthing and many others
	"._copying_", // Hadoop
	"~",          // editors
}

// temporaryName matches the names that are marked as temporary by their first character.
var temporaryName = regexp.MustCompile(`^(?s:` + strings.Join([]string{
	`\.in\..+\.`,                        // ProFTPD
	`\.pureftpd-upload\..*`,             // Pure-FTPd
	`~\$.*|\.~lock\..*#`,                // Office, LibreOffice
	`[.~]syncthing[.~].*\.tmp`,          // Syncthing
	`\.nfs[0-9a-f]{24}|\.fuse_hidden.*`, // deleted while open
	`\..*\.sw[a-p]|#.*#|\.#.*`,          // editors
	`\.snapship-.*\.part`,               // afterRead, while it copies or deletes
}, "|") + `)$`)

var rsyncName = regexp.MustCompile(`^(?s)\..+\.[A-Za-z0-9]{6}$`)

// temporaryDirectories hold the unfinished files of rsync and Hadoop.
var temporaryDirectories = []string{".~tmp~", "_temporary"}

// Temporary reports whether path has the name of an unfinished file, and the config does
// not ask for such names. It asks for them if a glob that takes the path, or selectsName,
// would refuse the same path without the mark.
func (s *Scanner) Temporary(path string, selectsName func(path string) bool) bool {
	return slices.ContainsFunc(withoutMarks(path), func(unmarked string) bool {
		spelled := slices.ContainsFunc(s.Include, func(g Glob) bool { return g.Match(path) && !g.Match(unmarked) })
		return !spelled && selectsName(unmarked)
	})
}

// withoutMarks gives, for each mark of an unfinished file in path, the path with letters in
// that mark's place.
func withoutMarks(path string) (unmarked []string) {
	mask := func(start, end int) {
		unmarked = append(unmarked, path[:start]+strings.Repeat("x", end-start)+path[end:])
	}
	dir, name := filepath.Split(path)
	for _, suffix := range temporarySuffixes {
		if len(name) > len(suffix) && strings.EqualFold(name[len(name)-len(suffix):], suffix) {
			mask(len(path)-len(strings.TrimPrefix(suffix, ".")), len(path))
		}
	}
	if strings.ContainsAny(name[:1], ".~#") && temporaryName.MatchString(name) {
		mask(len(dir), len(dir)+1)
	} else if name[0] == '.' && rsyncName.MatchString(name) {
		// Its ending may as well be a real extension, as in .app.ndjson.
		unmarked = append(unmarked, dir+"x"+name[1:len(name)-6]+"xxxxxx")
	}
	const separator = string(filepath.Separator)
	for _, temporary := range temporaryDirectories {
		if i := strings.LastIndex(dir, separator+temporary+separator); i >= 0 {
			mask(i+1, i+1+len(temporary))
		}
	}
	return unmarked
}
