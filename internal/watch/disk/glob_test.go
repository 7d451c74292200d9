package disk

import "testing"

// On Windows, these are the patterns after filepath.ToSlash, with their filepath.VolumeName.
func TestVolumeIsLiteral(t *testing.T) {
	check := func(volume, path, wantBase, wantRest string) {
		t.Helper()
		if base, rest := split(volume+path, len(volume)); base != wantBase || rest != wantRest {
			t.Errorf("%s%s splits into %q and %q", volume, path, base, rest)
		}
	}
	check("C:", "/*.log", "C:/", "*.log")
	check("C:", "*.log", "C:", "*.log")
	check("D:", "/usr/sap/*/log/*.AUD", "D:/usr/sap/", "*/log/*.AUD")
	check("//erp/exports$", "/**/*.csv", "//erp/exports$/", "**/*.csv")
	check("//?/C:", "/logs/app.log", "//?/C:/logs/app.log", "")
	check("//?/UNC/erp/exports", "/in/*.csv", "//?/UNC/erp/exports/in/", "*.csv")
}
