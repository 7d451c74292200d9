package transform_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/snapship/snapship/internal/option"
)

const detectAll = `{type: redact, detect: [email, ipv4, ipv6, iban, card, jwt, aws_key, bearer]}`

// The values are published examples and test numbers.
const (
	sampleJWT    = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.dozjgNryP4J3jVmNHl0w5N_XgL0n3I9PlFUP0THsR8U"
	sampleAWSKey = "AKIAIOSFODNN7EXAMPLE"
)

func TestDetectorsFindValuesWhereverTheyStand(t *testing.T) {
	f := shaping(t, detectAll)
	for name, values := range map[string][]string{
		"email":   {"ann@example.com", "o'neil.b+tag@mail.example.co.uk", "jürgen@müller.example", "m\xfcller@example.de", "ann%40example.com", `ann\u0040example.com`, "a@example.xn--p1ai"},
		"ipv4":    {"192.0.2.1", "255.255.255.255", "010.000.002.001"},
		"ipv6":    {"2001:db8::1", "::1", "fe80::", "2001:0DB8:0:0:8:800:200C:417A", "::ffff:192.0.2.1"},
		"iban":    {"DE89370400440532013000", "DE89 3704 0044 0532 0130 00", "DE89\u00a03704\u00a00044\u00a00532\u00a00130\u00a000", "gb82west12345698765432", "NO93-8601-1117-947", "FR1420041010050500013M02606"},
		"card":    {"4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "4111\u202f1111\u202f1111\u202f1111", "3782 822463 10005", "2223003122003222", "6205500000000000004", "30569309025904"},
		"jwt":     {sampleJWT},
		"aws_key": {sampleAWSKey, "ASIAIOSFODNN7EXAMPLE"},
	} {
		for _, value := range values {
			for _, around := range []string{"?", "to ?.", "a=?,b=?", "(?)", "'?'", "src:? x", `\n?\n`, "<?>: 12", "? ?"} {
				f(strings.ReplaceAll(around, "?", value), strings.ReplaceAll(around, "?", "["+name+"]"))
			}
			if name != "email" {
				f("q%3D"+value+"%20"+value+`\u003d`+value, strings.ReplaceAll(`q%3D?%20?\u003d?`, "?", "["+name+"]"))
			}
		}
	}
	f("Authorization: Bearer mF_9.B5f-4.1JqM; bearer%20abcdefghijklmnopq.", "Authorization: Bearer [bearer]; bearer%20[bearer].")
	f("BEARER "+sampleJWT, "BEARER [jwt]")
	f("eyJhbGciOiJub25lIn0.eyJhIjoxfQ. x", "[jwt] x")
	f("192.0.2.1:80 192.0.2.1.443 192.0.2.0/24 root@192.0.2.1", "[ipv4]:80 [ipv4].443 [ipv4]/24 root@[ipv4]")
	f("[2001:db8::1]:80 /0:0:0:0:0:0:0:1:2181: fe80::1%eth0 2001:db8::1:failed", "[[ipv6]]:80 /[ipv6]:2181: [ipv6]%eth0 [ipv6]:failed")
	f("2026 4111 1111 1111 1111 123 card_4111111111111111", "2026 [card] 123 card_[card]")
	f("IBANDE89370400440532013000", "IBAN[iban]")
}

func TestDetectorsLeaveLookalikes(t *testing.T) {
	f := shaping(t, detectAll)
	for _, text := range []string{
		"root@localhost @mention a@b.c Object@1a2b.3c lodash@4.17.21",
		"256.1.1.1 1.2.3 6.1.7601.17514 1.3.6.1.4.1.9 v1.2.3.4",
		"12:30:45 00:1a:2b:3c:4d:5e 20:00:00:25:b5:00:00:0f std::vector Face::add dead::beef :: 1:2:3:4:5:6:7",
		"DE88370400440532013000 XX89370400440532013000 DE893704004405320130001",
		"4111111111111112 1772359200000 0.4111111111111111 41111111111111110000 a4111111111111111 blk_-6205500000000000004",
		"eyJhbGciOiJIUzI1NiJ9 eyJa.b.c", "AKIAIOSFODNN7EXAMPL AKIAIOSFODNN7EXAMPLE1 ASIA", "Bearer token missing; Bearer Authentication; bearers 12345678",
	} {
		f(text, text)
	}
}

func TestRedactWorksOnDecodedValues(t *testing.T) {
	f := shaping(t, detectAll)
	f(`{"a":"\u00e9\/\ud83d\ude00\ud800 \u0061nn\u0040example.co\u006d\n\"x\""}`, `{"a":"\u00e9\/\ud83d\ude00\ud800 [email]\n\"x\""}`)
	f(`{ "n" : 4111111111111111 , "l":[[{"ip":"::1"}],-4111111111111111,true,1.50]}`, `{ "n" : "[card]" , "l":[[{"ip":"[ipv6]"}],"-[card]",true,1.50]}`)
	f(`{"by":{"ann@example.com":1,"bob@example.com" :2}}`, `{"by":{"[email]":1,"[email]_2" :2}}`)

	f = shaping(t, `{type: redact, pattern: 'password=(\S+)|\d{4}'}`)
	f("password=a\xffb password=\"c\" pin 1234", "password=[redacted] password=[redacted] pin [redacted]")
	f(`{"2026":"p\u0061ssword=a\"b","n":12345}`, `{"2026":"p\u0061ssword=[redacted]","n":"[redacted]5"}`)

	f = shaping(t, `{type: redact, fields: [a, b.c]}`)
	f(`{"a":"x\"y","b":[{"c":{"d":1}},{"c":7},{"c":null},{"c":""}],"c":1}`, `{"a":"[redacted]","b":[{"c":"[redacted]"},{"c":"[redacted]"},{"c":null},{"c":""}],"c":1}`)
	shaping(t, `{type: redact, fields: a, detect: ipv4}`)(`{"a":["192.0.2.1 x"],"b":"192.0.2.1"}`, `{"a":["[ipv4] x"],"b":"192.0.2.1"}`)
	shaping(t, `{type: redact, fields: message}`)(`all of it`, `[redacted]`)
}

func TestHashIsHMACOfTheDecodedValue(t *testing.T) {
	// The hash is the start of: printf 42 | openssl dgst -sha256 -hmac 0123456789abcdef
	t.Setenv("KEY", "0123456789abcdef")
	f := shaping(t, `{type: redact, fields: [a, b, c], with: hash, key: "${KEY}"}`)
	f(`{"a":"42","b":"\u00342","c":42}`, `{"a":"8d24a2a526d5f556","b":"8d24a2a526d5f556","c":"8d24a2a526d5f556"}`)
	shaping(t, `{type: redact, pattern: '\d+', with: hash, key: "${KEY}"}`)("id 42", "id 8d24a2a526d5f556")
}

type secrets map[string]string

func (s secrets) Get(_ context.Context, ref option.SecretRef, _ bool) (string, error) {
	if value, ok := s[ref.Name]; ok {
		return value, nil
	}
	return "", errors.New("not found")
}

func TestKeyIsASecret(t *testing.T) {
	opts := configured(t, `{type: redact, fields: a, with: hash, key: "${ssm:/key}"}`)
	chain := newChain(t, opts)
	if err := chain.Load(t.Context(), secrets{}); err == nil || result(chain, `{"a":42}`) != "rejected" {
		t.Errorf("without its key: %s, %v", result(chain, `{"a":42}`), err)
	}
	if err := chain.Load(t.Context(), secrets{"/key": "0123456789abcdef"}); err != nil || result(chain.For(time.Time{}), `{"a":42}`) != `{"a":"8d24a2a526d5f556"}` {
		t.Errorf("with its key: %s, %v", result(chain, `{"a":42}`), err)
	}
	if stored, _ := json.Marshal(configured(t, `{type: redact, fields: a, with: hash, key: hunter2hunter2hunter2}`)); strings.Contains(string(stored), "hunter2") {
		t.Errorf("stored as %s", stored)
	}
}

func FuzzShaping(f *testing.F) {
	for _, data := range append(awkward[:9:9], `{"a":"\u0061@b.cc ::1 4111111111111111","b":[1e5]}`, "%201.2.3.4 Bearer a1b2c3 "+sampleJWT) {
		f.Add(data)
	}
	chain := newChain(f, configured(f, `[`+detectAll+`, {type: parse, format: logfmt}, {type: parse, format: json},
		{type: rename_fields, fields: {a: b, c.d: c}}, {type: redact, pattern: '[é"\d]'}, {type: drop_fields, fields: [message, b.a]}]`))
	f.Fuzz(func(t *testing.T, data string) {
		if !strings.HasPrefix(data, "{") || json.Valid([]byte(data)) && strings.ToValidUTF8(data, "") == data {
			if !strings.Contains(data, "canary") {
				checkRecord(t, chain, data)
			}
		}
	})
}
