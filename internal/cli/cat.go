package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/snapship/snapship/internal/config"
	"github.com/snapship/snapship/internal/decode"
	"github.com/snapship/snapship/internal/ingest"
	"github.com/snapship/snapship/internal/transform/filter"
)

type catFlags struct {
	decode        decode.Options
	columns       string
	preambleLines int
	lineNumbers   bool
	filters       []string
	limit         int64
	source        string
	printConfig   bool
}

func (a *app) catCommand() *cobra.Command {
	var f catFlags
	command := &cobra.Command{
		Use:   "cat FILE...",
		Short: "Print a file's events as NDJSON, with no state and no sink",
		Example: `  snapship cat --limit 5 export.csv.gz
  snapship cat --filter '$.status >= 500' access.jsonl
  snapship cat -c snapship.yaml --source exports export.csv
  snapship cat --print-config export.csv > snapship.yaml
  zcat app.log.gz | snapship cat -`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			source, host, err := a.catSource(command.Flags(), &f)
			if err != nil {
				return err
			}
			if f.printConfig {
				return a.printConfig(command.Context(), source, names)
			}
			return a.cat(command.Context(), source, host, names, f.limit)
		},
	}
	flags := command.Flags()
	flags.StringVar((*string)(&f.decode.Mode), "mode", string(decode.Auto), fmt.Sprintf("what a record is: one of %v", decode.Modes()))
	flags.StringVar(&f.decode.Delimiter, "delimiter", "", `what ends a line or a CSV cell; \t is a tab`)
	flags.StringVar(&f.decode.Encoding, "encoding", "", "the text encoding (default UTF-8)")
	flags.IntVar(&f.preambleLines, "preamble-lines", 0, "skip this many lines at the start")
	flags.StringVar(&f.columns, "columns", "header", "csv: header, none, or names with commas between them")
	flags.StringVar(&f.decode.BeginsWith, "begins-with", "", "block: a `pattern` that matches a record's first line")
	flags.StringVar(&f.decode.Records, "records", "", "json: the dotted `path` of the array of records")
	flags.StringVar(&f.decode.Record, "record", "", "xml: the `element` that is a record")
	flags.IntVar(&f.decode.RecordBytes, "record-bytes", 0, "sap: the length of a record (default 400)")
	flags.BoolVar(&f.lineNumbers, "line-numbers", false, "add @collect.line")
	flags.StringArrayVar(&f.filters, "filter", nil, "keep only the records for which this `expression` holds")
	flags.Int64Var(&f.limit, "limit", 0, "stop after this many events")
	flags.StringVar(&f.source, "source", "", "read with the settings of this source of the config")
	flags.BoolVar(&f.printConfig, "print-config", false, "write the source block that gives these events, instead of the events")
	return command
}

// catSource is the config's source, if one is asked for, with the flags laid over it.
func (a *app) catSource(flags *pflag.FlagSet, f *catFlags) (source config.Source, host string, err error) {
	source.Name, source.Decode.Mode = "files", decode.Auto
	host, _ = os.Hostname() // a nameless host is no reason not to print
	if flags.Changed("config") || f.source != "" {
		cfg, err := a.loadConfig()
		if err != nil {
			return source, "", err
		}
		if source, err = cfg.Source(f.source); err != nil {
			return source, "", err
		}
		if host, err = cfg.Host(); err != nil {
			return source, "", err
		}
	}
	f.apply(flags, &source.Settings)
	if f.limit < 0 {
		return source, "", wrongCallf("--limit cannot be negative")
	}
	if !flags.Changed("limit") {
		f.limit = math.MaxInt64
	}
	if err := source.Decode.Validate(); err != nil {
		return source, "", wrongCall{err}
	}
	return source, host, nil
}

func (f *catFlags) apply(flags *pflag.FlagSet, settings *ingest.Settings) {
	opts := &settings.Decode
	if flags.Changed("mode") && f.decode.Mode != opts.Mode {
		*opts = decode.Options{Mode: f.decode.Mode, Encoding: opts.Encoding, Header: f.decode.Mode == decode.CSV}
	}
	flags.Visit(func(flag *pflag.Flag) {
		switch flag.Name {
		case "delimiter":
			opts.Delimiter = strings.NewReplacer(`\t`, "\t", `\r`, "\r", `\n`, "\n").Replace(f.decode.Delimiter)
		case "encoding":
			opts.Encoding = f.decode.Encoding
		case "preamble-lines":
			opts.PreambleLines = &f.preambleLines
		case "columns":
			opts.Header, opts.Columns = f.columns == "header", nil
			if f.columns == "none" {
				opts.Mode = decode.CSV // auto would take a header
			} else if !opts.Header {
				opts.Columns = strings.Split(f.columns, ",")
			}
		case "begins-with":
			opts.BeginsWith, opts.ContinuesWith = f.decode.BeginsWith, ""
		case "records":
			opts.Records = f.decode.Records
		case "record":
			opts.Record = f.decode.Record
		case "record-bytes":
			opts.RecordBytes = f.decode.RecordBytes
		case "line-numbers":
			settings.LineNumbers = f.lineNumbers
		}
	})
	for _, expression := range f.filters {
		settings.Transform.Steps = append(settings.Transform.Steps, &filter.Expression{Expression: expression})
	}
}

func (a *app) cat(ctx context.Context, source config.Source, host string, names []string, limit int64) error {
	preview, err := ingest.NewPreview(source.Settings, a.Out, a.log)
	if err != nil {
		return wrongCall{err}
	}
	var outcome error
	for _, name := range names {
		if preview.Counts.Delivered >= limit {
			break
		}
		file, err := a.namedFile(name)
		if err == nil {
			file.Source, file.Host, file.Fields = source.Name, host, source.Fields
			_, err = preview.Print(ctx, file, limit)
		}
		if err != nil {
			fmt.Fprintf(a.Err, "snapship: %s: %s\n", printable(name), printable(err.Error()))
		}
		if err != nil || preview.Counts.Rejected > 0 {
			outcome = errIncomplete
		}
	}
	return outcome
}

// printConfig writes down what the files' names and heads decided, where they all agree.
func (a *app) printConfig(ctx context.Context, source config.Source, names []string) error {
	var include []string
	settings := source.Settings
	for i, name := range names {
		file, err := a.namedFile(name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		preview, err := ingest.NewPreview(source.Settings, io.Discard, a.log)
		if err != nil {
			return wrongCall{err}
		}
		resolved, err := preview.Print(ctx, file, 1)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if i == 0 {
			settings.Decode = resolved
		} else if !reflect.DeepEqual(resolved, settings.Decode) {
			settings.Decode = source.Decode
		}
		include = append(include, literalGlob(file.Path))
	}
	text, err := config.Render(source.Name, include, settings)
	if err != nil {
		return err
	}
	_, err = a.Out.Write(text)
	return err
}

// literalGlob matches path alone. Brackets serve as escapes on Windows too.
func literalGlob(path string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", "}", "[}]").Replace(path)
}
