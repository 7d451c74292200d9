# The deb and the rpm. dist.sh sets the variables.
name: snapship
arch: ${ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
section: admin
maintainer: The snapship project
homepage: https://github.com/snapship/snapship
license: Apache-2.0
description: |-
  Gets files that land on a server into a log platform, once each
  snapship watches for exports, dumps, rotated logs and SAP audit files,
  delivers their records, and keeps a receipt for every file.
depends: [ca-certificates]

contents:
  - {src: "${BINARY}", dst: /usr/bin/snapship, expand: true, file_info: {mode: 0755}}
  - {src: infra/snapship.service, dst: /usr/lib/systemd/system/snapship.service}
  - {dst: /etc/snapship, type: dir, file_info: {mode: 0750, group: snapship}}
  - {src: infra/package/snapship.yaml, dst: /etc/snapship/snapship.yaml, type: config|noreplace, file_info: {mode: 0640, group: snapship}}
  - {src: infra/package/environment, dst: /etc/snapship/environment, type: config|noreplace, file_info: {mode: 0600}}
  - {src: build/completion/bash, dst: /usr/share/bash-completion/completions/snapship}
  - {src: build/completion/fish, dst: /usr/share/fish/vendor_completions.d/snapship.fish}
  - {src: build/completion/zsh, dst: /usr/share/zsh/vendor-completions/_snapship, packager: deb}
  - {src: build/completion/zsh, dst: /usr/share/zsh/site-functions/_snapship, packager: rpm}
  - {src: docs/*.md, dst: /usr/share/doc/snapship/}
  - {src: infra/edge-policy.json, dst: /usr/share/doc/snapship/edge-policy.json}
  - {src: infra/roles-anywhere-trust.json, dst: /usr/share/doc/snapship/roles-anywhere-trust.json}
  - {src: infra/prometheus-rules.yaml, dst: /usr/share/doc/snapship/prometheus-rules.yaml}
  - {src: CHANGELOG.md, dst: /usr/share/doc/snapship/CHANGELOG.md}
  - {src: LICENSE, dst: /usr/share/doc/snapship/copyright}

scripts:
  preinstall: infra/package/preinstall.sh
  postinstall: infra/package/postinstall.sh
  preremove: infra/package/preremove.sh
