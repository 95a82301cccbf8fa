version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        # Any package may import these, so they import only each other.
        leaves:
          list-mode: strict
          files:
            - "**/internal/{idset,meta,probe,symbols,sys,tally,wire}/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/internal/idset
            - github.com/profstore/profstore/internal/meta
            - github.com/profstore/profstore/internal/symbols
            - github.com/profstore/profstore/internal/probe
            - github.com/profstore/profstore/internal/sys
            - github.com/profstore/profstore/internal/tally
            - github.com/profstore/profstore/internal/wire
            - github.com/edsrzf/mmap-go
            - github.com/klauspost/compress
            - golang.org/x/sys
        # Chunks know nothing of blocks.
        chunkmgr:
          list-mode: strict
          files:
            - "**/chunkmgr/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/internal/idset
            - github.com/profstore/profstore/internal/meta
            - github.com/profstore/profstore/internal/probe
            - github.com/profstore/profstore/internal/sys
            - github.com/profstore/profstore/internal/wire
            - github.com/dustin/go-humanize
            - github.com/edsrzf/mmap-go
        # Blocks know nothing of profiles.
        mmapring:
          list-mode: strict
          files:
            - "**/mmapring/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/chunkmgr
            - github.com/profstore/profstore/internal/probe
            - github.com/profstore/profstore/internal/sys
            - github.com/profstore/profstore/internal/wire
        # Only the index knows bbolt.
        index:
          list-mode: strict
          files:
            - "**/index/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/internal/meta
            - github.com/profstore/profstore/internal/probe
            - github.com/profstore/profstore/internal/sys
            - github.com/profstore/profstore/internal/wire
            - go.etcd.io/bbolt
        # Schemas know nothing of storage.
        markers:
          list-mode: strict
          files:
            - "**/markers/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/internal/wire
        # A program that imports store links no CLI, server or cloud library.
        store:
          list-mode: strict
          files:
            - "**/store/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/chunkmgr
            - github.com/profstore/profstore/index
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/mmapring
            - github.com/profstore/profstore/internal/idset
            - github.com/profstore/profstore/internal/meta
            - github.com/profstore/profstore/internal/symbols
            - github.com/profstore/profstore/internal/probe
            - github.com/profstore/profstore/internal/sys
            - github.com/profstore/profstore/internal/tally
            - github.com/profstore/profstore/internal/wire
            - github.com/dustin/go-humanize
        # Nor does one that imports the recorder, which reaches the disk only through store.
        recorder:
          list-mode: strict
          files:
            - "**/store/recorder/*.go"
            - "**/internal/pprofconv/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/store$
            - github.com/profstore/profstore/internal/pprofconv
            - github.com/profstore/profstore/internal/sys
            - github.com/google/pprof/profile
            - golang.org/x/sys
        # Flags and configuration belong to the commands.
        cli:
          list-mode: lax
          files:
            - "!**/cmd/**"
          deny:
            - pkg: github.com/spf13
              desc: only cmd/ parses flags and configuration
        # A format turns bytes into the store's types and back, and knows no front end.
        formats:
          list-mode: lax
          files:
            - "**/internal/formats/**"
            - "!$test"
          deny:
            - { pkg: github.com/profstore/profstore/internal/importer, desc: the importer is above the formats }
            - { pkg: github.com/profstore/profstore/internal/exporter, desc: the exporter is above the formats }
        # What the front ends share knows none of them.
        shared:
          list-mode: lax
          files:
            - "**/internal/{exporter,importer,postmortem,report,selection,term,view}/*.go"
            - "**/internal/formats/**"
            - "!$test"
          deny:
            - { pkg: net/http, desc: it belongs to the server and the scraper }
            - { pkg: github.com/profstore/profstore/internal/archive, desc: it is a front end }
            - { pkg: github.com/profstore/profstore/internal/intake, desc: it belongs to the server }
            - { pkg: github.com/profstore/profstore/internal/mount, desc: it is a front end }
            - { pkg: github.com/profstore/profstore/internal/pyroscope, desc: it is a front end }
            - { pkg: github.com/profstore/profstore/internal/server, desc: it is a front end }
            - { pkg: github.com/profstore/profstore/internal/web, desc: it is a front end }
        # What every upload protocol shares knows none of them.
        intake:
          list-mode: strict
          files:
            - "**/internal/{gunzip,intake}/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/internal/formats$
            - github.com/profstore/profstore/internal/gunzip
            - github.com/profstore/profstore/internal/term
            - github.com/profstore/profstore/store
            - github.com/klauspost/compress/gzip
          deny:
            - { pkg: net/http, desc: a protocol's own package speaks it }
        # Above store, nothing reaches past it to the chunks.
        above:
          list-mode: lax
          files:
            - "**/{cmd,internal}/**"
            - "!$test"
          deny:
            - { pkg: github.com/profstore/profstore/chunkmgr, desc: go through store }
            - { pkg: github.com/profstore/profstore/index, desc: go through store }
            - { pkg: github.com/profstore/profstore/mmapring, desc: go through store }
        # Each outside protocol has one home.
        fuse:
          list-mode: lax
          files: ["!**/internal/mount/*.go"]
          deny:
            - { pkg: github.com/hanwen/go-fuse, desc: only internal/mount speaks FUSE }
        parquet:
          list-mode: lax
          files: ["!**/internal/archive/**", "!$test"]
          deny:
            - { pkg: github.com/parquet-go, desc: only internal/archive writes Parquet }
        aws:
          list-mode: lax
          files: ["!**/internal/archive/s3/*.go"]
          deny:
            - { pkg: github.com/aws, desc: only internal/archive/s3 speaks to AWS }
        rpc:
          list-mode: lax
          files: ["!**/internal/{server,pyroscope}/**", "!$test"]
          deny:
            - { pkg: connectrpc.com/connect, desc: only the server speaks Connect }
            - { pkg: github.com/grafana/pyroscope/api, desc: only the server speaks Pyroscope's protocol }
        # The helpers of tests stay out of the product.
        testing:
          list-mode: lax
          files:
            - "!$test"
            - "!**/bench/**"
          deny:
            - pkg: github.com/profstore/profstore/internal/testenv
              desc: only tests use testenv
            - pkg: github.com/profstore/profstore/internal/formats/formattest
              desc: only tests use formattest
    errcheck:
      exclude-functions:
        # These only ever read.
        - (*github.com/profstore/profstore/chunkmgr.Reader).Close
        # Terminals, and buffers whose Flush reports the error.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A deferred Close is for what was only read. Code that has written checks Close.
      - linters: [errcheck]
        source: 'defer [\w.]+\.Close\(\)'
      # Nothing can be done about a scratch folder that will not go.
      - linters: [errcheck]
        source: 'defer os\.RemoveAll\('

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
