package corpus

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// world makes up records: a few hundred users and hosts, a clock that moves on, and ids that never repeat.
type world struct {
	*rand.Rand
	now time.Time
	n   int
}

func newWorld() *world {
	return &world{Rand: rand.New(rand.NewPCG(2026, 3)), now: time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC)}
}

func (w *world) tick() {
	w.n++
	w.now = w.now.Add(time.Duration(w.IntN(40)) * time.Millisecond)
}

// skewed is below n, and mostly small.
func (w *world) skewed(n int) int { return w.IntN(w.IntN(n) + 1) }

func (w *world) oneOf(choices ...string) string { return choices[w.skewed(len(choices))] }

func (w *world) user() string { return fmt.Sprintf("user%03d", w.skewed(400)) }

func (w *world) address() string {
	host := w.skewed(600) * 7919
	return fmt.Sprintf("10.%d.%d.%d", host%7, host%61, host%251)
}

func (w *world) status() string {
	return w.oneOf("200", "200", "200", "304", "201", "404", "302", "500")
}

func (w *world) url() string {
	return fmt.Sprintf("/api/v2/%s/%d", w.oneOf("orders", "customers", "invoices", "stock", "shipments"), w.skewed(90_000))
}

func (w *world) level() string { return w.oneOf("INFO", "INFO", "DEBUG", "INFO", "WARN", "ERROR") }

func (w *world) sentence() string {
	return fmt.Sprintf(w.oneOf(
		"Posted invoice %d to the ledger in %d ms", "Reserved stock for order %d, %d items left",
		"Cache miss for customer %d, loaded in %d ms", "Connection pool at %d requests, %d waiting",
		"Retrying delivery %d after timeout, attempt %d"), w.skewed(900_000), w.skewed(300))
}

// logLine changes between four kinds of log every 2,000 lines, like files of several programs in a row.
func (w *world) logLine() string {
	switch w.n / 2000 % 4 {
	case 0:
		return w.accessLine()
	case 1:
		return fmt.Sprintf("%s erp-01 sshd[%d]: %s for %s from %s port %d ssh2\n", w.now.Format(time.Stamp), 20_000+w.n/3%9000,
			w.oneOf("Accepted publickey", "Failed password", "Accepted password"), w.user(), w.address(), 32_768+w.IntN(28_000))
	case 2:
		return w.applicationLine()
	}
	return fmt.Sprintf("%s %s dfs.DataNode$PacketResponder: Received block blk_%d of size %d from /%s\n",
		w.now.Format("060102 150405"), w.level(), w.Int64(), 67_108_864>>w.skewed(4), w.address())
}

func (w *world) accessLine() string {
	return fmt.Sprintf("%s - %s [%s] \"%s %s HTTP/1.1\" %s %d \"-\" \"%s\"\n", w.address(), w.user(), w.now.Format("02/Jan/2006:15:04:05 -0700"),
		w.oneOf("GET", "GET", "POST", "PUT"), w.url(), w.status(), w.skewed(20_000), w.oneOf(
			"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/131.0 Safari/537.36", "okhttp/4.12.0", "curl/8.5.0"))
}

func (w *world) applicationLine() string {
	return fmt.Sprintf("%s %-5s [worker-%d] com.example.erp.%s - %s\n", w.now.Format("2006-01-02 15:04:05,000"), w.level(), w.IntN(16),
		w.oneOf("billing.InvoiceService", "stock.ReservationService", "crm.CustomerCache", "db.Pool"), w.sentence())
}

func (w *world) block() string {
	if w.n%10 != 0 {
		return w.applicationLine()
	}
	return w.applicationLine() + strings.Repeat(fmt.Sprintf("\tat com.example.erp.Job.run(Job.java:%d)\n", w.IntN(900)), 12)
}

const csvHeader = "id,created,user,address,url,status,amount,currency,city,level,note\n"

func (w *world) csvRow() string {
	note := w.sentence()
	if strings.Contains(note, ",") {
		note = `"` + note + `"`
	}
	return fmt.Sprintf("%d,%s,%s,%s,%s,%s,%d.%02d,%s,%s,%s,%s\n", 1_000_000+w.n, w.now.Format(time.RFC3339), w.user(), w.address(), w.url(), w.status(),
		w.skewed(9000), w.IntN(100), w.oneOf("EUR", "USD", "CHF"), w.oneOf("Berlin", "Hamburg", "München", "Zürich", "Wien"), w.level(), note)
}

func (w *world) quotedRow() string {
	return fmt.Sprintf(`"%d","%s","{""url"":""%s"",""from"":""%s""}","said ""%s""`+"\nand left\"\n", w.n, w.user(), w.url(), w.address(), w.sentence())
}

func wideRow(cell func(column int) string) string {
	cells := make([]string, 300)
	for i := range cells {
		cells[i] = cell(i)
	}
	return strings.Join(cells, ",") + "\n"
}

func (w *world) jsonObject() string {
	return fmt.Sprintf(`{"time":"%s","level":"%s","user":"%s","http":{"url":"%s","client":"%s"},"status":%s,"msg":"%s"}`,
		w.now.Format(time.RFC3339Nano), w.level(), w.user(), w.url(), w.address(), w.status(), w.sentence())
}

func (w *world) xmlElement() string {
	return fmt.Sprintf(`<order id="%d" status="%s"><created>%s</created><user>%s</user><note>%s</note></order>`+"\n",
		w.n, w.status(), w.now.Format(time.RFC3339), w.user(), w.sentence())
}

func (w *world) sapRecord() string {
	return fmt.Sprintf("2%s%s00%05d%05dD1%-8.8s%-12s%-20s%-40s1001%-64s%-20s", w.oneOf("AU3", "AU1", "AUK", "AU2"), w.now.Format("20060102150405"),
		4000+w.skewed(40), w.skewed(40), w.address(), strings.ToUpper(w.user()), w.oneOf("VA01", "SE16", "SU01", "FB60"),
		w.oneOf("SAPMV45A", "SAPLSMTR_NAVIGATION", "RSBTCRTE"), w.oneOf("A&0&P", "VA01&", "RSRZLLG0&"), w.address())
}

func (w *world) cjkLine() string {
	text := make([]rune, 20+w.IntN(30))
	for i := range text {
		text[i] = 0x4e00 + rune(w.skewed(w.IntN(2500)+1))
	}
	return fmt.Sprintf("%s %s %s\n", w.now.Format(time.DateTime), w.level(), string(text))
}

func (w *world) longLine() string {
	var line strings.Builder
	for line.Len() < 500_000 {
		line.WriteString(w.sentence() + "; ")
	}
	return line.String() + "end\n"
}
