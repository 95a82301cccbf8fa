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
            - "**/internal/{cgroup,ending,idset,meta,probe,symbols,sys,tally,wire}/*.go"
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
            - "**/mmapring/**"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/chunkmgr
            - github.com/profstore/profstore/mmapring$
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
        # What the recorder and the answers agree on depends on neither.
        conventions:
          list-mode: strict
          files: ["**/internal/conventions/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/markers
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
            - "**/store/{model,internal}/**"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/chunkmgr
            - github.com/profstore/profstore/index
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/mmapring
            - github.com/profstore/profstore/store/model
            - github.com/profstore/profstore/store/internal
            - github.com/profstore/profstore/internal/conventions
            - github.com/profstore/profstore/internal/cputime
            - github.com/profstore/profstore/internal/crashreport
            - github.com/profstore/profstore/internal/idset
            - github.com/profstore/profstore/internal/meta
            - github.com/profstore/profstore/internal/symbols
            - github.com/profstore/profstore/internal/probe
            - github.com/profstore/profstore/internal/sys
            - github.com/profstore/profstore/internal/tally
            - github.com/profstore/profstore/internal/wire
            - github.com/dustin/go-humanize
        # The rule for CPU time is for the queries and the archive alike.
        cputime:
          list-mode: strict
          files: ["**/internal/cputime/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/store/model
        # The store gives crashes their signatures, so what reads a report is below it.
        crashreport:
          list-mode: strict
          files: ["**/internal/{crashreport,owncode}/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/store/model
            - github.com/profstore/profstore/internal/conventions
            - github.com/profstore/profstore/internal/ending
            - github.com/profstore/profstore/internal/owncode
        # Writing needs no catalog, and asks no questions.
        write:
          list-mode: lax
          files: ["**/store/internal/write/*.go", "!$test"]
          deny:
            - { pkg: github.com/profstore/profstore/store/internal/catalog, desc: it is a higher layer }
            - { pkg: github.com/profstore/profstore/store/internal/query, desc: it is a higher layer }
            - { pkg: github.com/profstore/profstore/store/internal/summary, desc: it is a higher layer }
        # Summaries are made from records, and need no other layer.
        summary:
          list-mode: lax
          files: ["**/store/internal/summary/*.go", "!$test"]
          deny:
            - { pkg: github.com/profstore/profstore/store/internal/write, desc: summaries are not blocks }
        # The arithmetic of summaries knows nothing of their files.
        pathsum:
          list-mode: strict
          files: ["**/store/internal/pathsum/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/internal/symbols
            - github.com/profstore/profstore/internal/tally
            - github.com/profstore/profstore/internal/wire
            - github.com/profstore/profstore/store/internal/record
        # The parts of a query know nothing of its selection, of summaries or of each other.
        queryparts:
          list-mode: lax
          files: ["**/store/internal/query/{calltree,columns,replay}/*.go", "!$test"]
          deny:
            - { pkg: github.com/profstore/profstore/store/internal/query, desc: only query puts its parts together }
            - { pkg: github.com/profstore/profstore/store/internal/summary, desc: only query chooses between records and summaries }
            - { pkg: github.com/profstore/profstore/store/internal/write, desc: reading never writes }
        # Reading never writes.
        reading:
          list-mode: lax
          files: ["**/store/internal/{query,catalog,history}/*.go", "!$test"]
          deny:
            - { pkg: github.com/profstore/profstore/store/internal/write, desc: reading never writes }
        # A program that imports the recorder links as little. The recorder reaches the disk only through store.
        recorder:
          list-mode: strict
          files:
            - "**/store/recorder/*.go"
            - "**/internal/{conventions,cpuprofiler,pprofconv,tracefile}/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/store$
            - github.com/profstore/profstore/internal/cgroup
            - github.com/profstore/profstore/internal/conventions
            - github.com/profstore/profstore/internal/cpuprofiler
            - github.com/profstore/profstore/internal/pprofconv
            - github.com/profstore/profstore/internal/tracefile
            - github.com/profstore/profstore/internal/wire
            - github.com/profstore/profstore/internal/sys
            - github.com/google/pprof/profile
            - golang.org/x/sys
        # Native code is read from binaries and the kernel, and no format or front end is known there.
        native:
          list-mode: strict
          files: ["**/internal/native/**", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/internal/native
            - github.com/profstore/profstore/store$
            - github.com/go-delve/delve/pkg/dwarf
            - github.com/ianlancetaylor/demangle
            - golang.org/x/sys
        runner:
          list-mode: strict
          files: ["**/internal/runner/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/internal/cgroup
            - github.com/profstore/profstore/internal/conventions
            - github.com/profstore/profstore/internal/ending
            - github.com/profstore/profstore/internal/native
            - github.com/profstore/profstore/internal/runner/child
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/store$
        # Running a child needs no store.
        child:
          list-mode: strict
          files: ["**/internal/runner/child/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/internal/native/unwind
            - golang.org/x/sys
            - golang.org/x/term
        # Flags and configuration belong to the commands.
        cli:
          list-mode: lax
          files:
            - "!**/cmd/**"
          deny:
            - pkg: github.com/spf13
              desc: only cmd/ parses flags and configuration
        # What the answers are built from imports none of them.
        helpers:
          list-mode: strict
          files: ["**/internal/{eventjson,selection,stats,term}/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/store$
            - github.com/profstore/profstore/store/model
            - github.com/dustin/go-humanize
            - github.com/rivo/uniseg
        # The analysis is plain data, with no format, terminal or flag code.
        analysis:
          list-mode: strict
          files: ["**/internal/{analysis,blame,callpath}/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/store$
            - github.com/profstore/profstore/store/model
            - github.com/profstore/profstore/internal/blame
            - github.com/profstore/profstore/internal/callpath
            - github.com/profstore/profstore/internal/conventions
            - github.com/profstore/profstore/internal/cputime
            - github.com/profstore/profstore/internal/owncode
            - github.com/profstore/profstore/internal/stats
            - github.com/profstore/profstore/internal/tally
            - github.com/dustin/go-humanize
          deny:
            - { pkg: flag, desc: parameters belong to question }
            - { pkg: encoding/csv, desc: formats belong to render }
            - { pkg: encoding/json, desc: formats belong to render }
            - { pkg: text/tabwriter, desc: tables belong to render }
        # So are the answers about events, which build on it.
        events:
          list-mode: strict
          files: ["**/internal/analysis/events/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/store$
            - github.com/profstore/profstore/internal/analysis$
            - github.com/profstore/profstore/internal/conventions
            - github.com/profstore/profstore/internal/tally
            - github.com/dustin/go-humanize
          deny:
            - { pkg: flag, desc: parameters belong to question }
            - { pkg: encoding/csv, desc: formats belong to render }
            - { pkg: encoding/json, desc: formats belong to render }
            - { pkg: text/tabwriter, desc: tables belong to render }
        # A question draws nothing.
        question:
          list-mode: strict
          files: ["**/internal/question/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/store$
            - github.com/profstore/profstore/store/model
            - github.com/profstore/profstore/internal/analysis
            - github.com/profstore/profstore/internal/callpath
            - github.com/profstore/profstore/internal/conventions
            - github.com/profstore/profstore/internal/selection
            - github.com/profstore/profstore/internal/term
        # What draws parses nothing.
        render:
          list-mode: strict
          files: ["**/internal/render/**", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/markers
            - github.com/profstore/profstore/store$
            - github.com/profstore/profstore/store/model
            - github.com/profstore/profstore/internal/analysis
            - github.com/profstore/profstore/internal/conventions
            - github.com/profstore/profstore/internal/eventjson
            - github.com/profstore/profstore/internal/render
            - github.com/profstore/profstore/internal/term
            - github.com/dustin/go-humanize
        # The rest of the table in docs/architecture.md, upwards: no row imports one above it.
        postmortem:
          list-mode: lax
          files:
            - "**/internal/{crashes,explain,postmortem}/*.go"
            - "!$test"
          deny:
            - { pkg: github.com/profstore/profstore/internal/formats, desc: it is above the postmortem }
            - { pkg: github.com/profstore/profstore/internal/gunzip, desc: it is above the postmortem }
        # A format turns bytes into the store's types and back.
        formats:
          list-mode: lax
          files:
            - "**/internal/{crashes,explain,formats,postmortem}/**"
            - "!$test"
          deny:
            - { pkg: github.com/profstore/profstore/internal/exporter, desc: it is above the formats }
            - { pkg: github.com/profstore/profstore/internal/importer, desc: it is above the formats }
        # Files go in and out without the view.
        files:
          list-mode: lax
          files:
            - "**/internal/{crashes,explain,exporter,formats,importer,postmortem}/**"
            - "!$test"
          deny:
            - { pkg: github.com/profstore/profstore/internal/view, desc: it is above the importer and the exporter }
        # What the front ends share knows none of them.
        shared:
          list-mode: lax
          files:
            - "**/internal/{analysis,crashes,eventjson,explain,exporter,formats,importer,postmortem,question,render,selection,stats,term,view}/**"
            - "!$test"
          deny:
            - { pkg: net/http, desc: it belongs to a front end }
            - { pkg: github.com/profstore/profstore/internal/archive, desc: it belongs to a front end }
            - { pkg: github.com/profstore/profstore/internal/intake, desc: it belongs to a front end }
            - { pkg: github.com/profstore/profstore/internal/mount, desc: it belongs to a front end }
            - { pkg: github.com/profstore/profstore/internal/otlp, desc: it belongs to a front end }
            - { pkg: github.com/profstore/profstore/internal/pyroscope, desc: it belongs to a front end }
            - { pkg: github.com/profstore/profstore/internal/runner, desc: it belongs to a front end }
            - { pkg: github.com/profstore/profstore/internal/scraper, desc: it belongs to a front end }
            - { pkg: github.com/profstore/profstore/internal/server, desc: it belongs to a front end }
            - { pkg: github.com/profstore/profstore/internal/web, desc: it belongs to a front end }
        # Nothing builds on the demo.
        programs:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/demo/**", "!$test"]
          deny:
            - { pkg: github.com/profstore/profstore/internal/demo, desc: only cmd/ runs it }
        # Only the commands start these.
        frontends:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!**/internal/archive/**"
            - "!$test"
          deny:
            - { pkg: github.com/profstore/profstore/internal/archive, desc: only cmd/ runs it }
            - { pkg: github.com/profstore/profstore/internal/mount, desc: only cmd/ runs it }
            - { pkg: github.com/profstore/profstore/internal/scraper, desc: only cmd/ runs it }
        archive:
          list-mode: lax
          files: ["**/internal/archive/**", "!$test"]
          deny:
            - { pkg: github.com/profstore/profstore/internal/mount, desc: only cmd/ runs it }
        # HTTP is served from the top row alone.
        http:
          list-mode: lax
          files:
            - "**/internal/{archive,mount,scraper}/**"
            - "!$test"
          deny:
            - { pkg: github.com/profstore/profstore/internal/intake, desc: it belongs to the server }
            - { pkg: github.com/profstore/profstore/internal/otlp, desc: it belongs to the server }
            - { pkg: github.com/profstore/profstore/internal/pyroscope, desc: it belongs to the server }
            - { pkg: github.com/profstore/profstore/internal/server, desc: it belongs to the server }
            - { pkg: github.com/profstore/profstore/internal/web, desc: it belongs to the server }
        # The server mounts its handlers, which do not know it.
        routes:
          list-mode: lax
          files:
            - "**/internal/{otlp,pyroscope,web}/**"
            - "!$test"
          deny:
            - { pkg: github.com/profstore/profstore/internal/server, desc: it is above its handlers }
        # The page's answers know nothing of HTTP.
        page:
          list-mode: lax
          files: ["**/internal/web/page/*.go", "!$test"]
          deny:
            - { pkg: net/http, desc: it belongs to web }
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
            - "!**/store/internal/**"
            - "!$test"
          deny:
            - { pkg: github.com/profstore/profstore/chunkmgr, desc: go through store }
            - { pkg: github.com/profstore/profstore/index, desc: go through store }
            - { pkg: github.com/profstore/profstore/mmapring, desc: go through store }
        # Reading a trace is below the answers and the formats that need it.
        exectrace:
          list-mode: strict
          files: ["**/internal/exectrace/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/profstore/profstore/store$
            - github.com/profstore/profstore/internal/tracefile
            - golang.org/x/exp/trace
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
          files: ["!**/internal/{server,otlp,pyroscope}/**", "!$test"]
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
      # An alias is described where its type is.
      - linters: [revive]
        path: ^store/model\.go$
        text: comment on exported type
      # Nothing can be done about a scratch folder that will not go.
      - linters: [errcheck]
        source: 'defer os\.RemoveAll\('

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
