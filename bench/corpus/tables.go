package corpus

import (
	"fmt"
	"time"
)

// The kinds whose records have fields, beside CSV and JSON.
var (
	W3C = Kind{
		File: "u_ex260302.log", record: (*world).w3cRow,
		head: "#Software: Microsoft Internet Information Services 10.0\n#Version: 1.0\n" +
			"#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) sc-status time-taken\n",
	}
	Zeek = Kind{
		File: "conn.log", record: (*world).zeekRow,
		head: "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\tconn\n" +
			"#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tservice\tduration\torig_bytes\tlocal_orig\ttunnel_parents\n" +
			"#types\ttime\tstring\taddr\tport\taddr\tport\tenum\tstring\tinterval\tcount\tbool\tset[string]\n",
	}
	Fixed      = Kind{File: "export.txt", record: (*world).fixedRow}
	CloudTrail = Kind{
		File: "trail.json", head: `{"Records":[`, tail: "]}",
		record: func(w *world) string { return ","[:min(w.n-1, 1)] + w.trailRecord() },
	}
	Access = Kind{File: "access.log", record: (*world).accessLine}
)

// FixedFields is mode.fields for Fixed.
const FixedFields = "[{name: id, width: 8}, {name: created, width: 21}, {name: user, width: 10}, {name: address, width: 16}," +
	" {name: url, width: 26}, {name: status, width: 4}, {name: city, width: 10}, {name: note, width: 60}]"

func (w *world) w3cRow() string {
	return fmt.Sprintf("%s 10.0.0.5 %s %s - 443 %s %s %s %s %d\n", w.now.Format(time.DateTime), w.oneOf("GET", "GET", "POST"), w.url(), w.user(), w.address(),
		w.oneOf("Mozilla/5.0+(Windows+NT+10.0;+Win64;+x64)+Chrome/131.0", "okhttp/4.12.0", "curl/8.5.0"), w.status(), w.skewed(900))
}

func (w *world) zeekRow() string {
	return fmt.Sprintf("%d.%06d\tC%017x\t%s\t%d\t%s\t%s\ttcp\t%s\t%d.%06d\t%d\tT\t(empty)\n", w.now.Unix(), w.IntN(1e6), w.Int64(), w.address(),
		32_768+w.IntN(28_000), w.address(), w.oneOf("443", "80", "53"), w.oneOf("ssl", "http", "-"), w.skewed(20), w.IntN(1e6), w.skewed(90_000))
}

func (w *world) fixedRow() string {
	return fmt.Sprintf("%-8d%-21s%-10s%-16s%-26s%-4s%-10s%-60s\n", w.n, w.now.Format(time.RFC3339), w.user(), w.address(), w.url(), w.status(),
		w.oneOf("Berlin", "Hamburg", "München", "Zürich", "Wien"), w.sentence())
}

func (w *world) trailRecord() string {
	return fmt.Sprintf(`{"eventVersion":"1.09","userIdentity":{"type":"IAMUser","userName":"%s"},"eventTime":"%s","eventSource":"s3.amazonaws.com",`+
		`"eventName":"%s","sourceIPAddress":"%s","requestParameters":{"key":"%s"},"eventID":"%016x"}`,
		w.user(), w.now.Format(time.RFC3339), w.oneOf("GetObject", "PutObject", "ListBuckets"), w.address(), w.url(), w.Int64())
}
