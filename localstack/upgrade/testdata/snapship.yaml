# One config for both builds, on the edge and in the cloud. It may use only what the first release knows.
dataDirectory: state
host: HOST

x-snapshot: &snapshot {type: file_snapshot, settleTime: 50ms, sink: steady}
x-followed: &followed {type: file, settleTime: 50ms, addLineNumber: true, sink: steady}
x-sink: &sink {type: http, url: SINK, compression: none, maxBatchSize: 4KiB, retryFor: 100ms}

sources:
  done:
    <<: *snapshot
    include: in/done/*
    transforms: [{type: static_fields, fields: {team: erp}}]
  deleted: {<<: *snapshot, include: in/deleted/*, afterRead: delete}
  old: {<<: *snapshot, include: in/old/*, maxAge: 30d}
  existing: {<<: *snapshot, include: in/existing/*, processExisting: false}
  cut: {<<: *snapshot, include: in/cut/*}
  utf16: {<<: *snapshot, include: in/utf16/*, encoding: UTF-8}
  rejects: {<<: *snapshot, include: in/rejects/*, mode: json, sink: narrow}
  log: {<<: *followed, include: in/log/app.log}
  rotated: {<<: *followed, include: in/rotated/app.log*}

  # These are half sent. Each has a sink of its own, which refuses the batch that holds the word HELD.
  csv:
    <<: *snapshot
    include: in/csv/*
    mode: {type: csv, columns: {type: header}}
    addLineNumber: true
    timestamp: {field: at, format: '%Y-%m-%d %H:%M'}
    timezone: Europe/Berlin
    transforms:
      - {type: filter, expression: '$.status >= 500'}
      - {type: regex_filter, pattern: 'n1[0-9]\b', mode: exclude}
    afterRead: {moveTo: archive}
    sink: csv
  lines: {<<: *snapshot, include: in/lines/*, addLineNumber: true, afterRead: delete, sink: lines}
  gzip: {<<: *snapshot, include: in/gzip/*, addLineNumber: true, sink: gzip}
  block: {<<: *snapshot, include: in/block/*, mode: {type: block, beginsWith: '^n'}, encoding: UTF-16LE, sink: block}
  json: {<<: *snapshot, include: in/json/*, mode: {type: json, records: data.items}, addLineNumber: true, sink: json}
  xml: {<<: *snapshot, include: in/xml/*, mode: {type: xml, record: row}, sink: xml}
  sap: {<<: *snapshot, include: in/sap/*, mode: sap, timezone: UTC, sink: sap}
  zip: {<<: *snapshot, include: in/zip/*, mode: auto, addLineNumber: true, sink: zip}
  table:
    <<: *followed
    include: in/table/today.csv
    mode: {type: csv, columns: {type: header}}
    transforms: [{type: filter, expression: '$.status >= 500'}]
    sink: table

sinks:
  steady: *sink
  narrow: {<<: *sink, maxEventSize: 1KiB}
  csv: *sink
  lines: *sink
  gzip: *sink
  block: *sink
  json: *sink
  xml: *sink
  sap: *sink
  zip: *sink
  table: *sink
