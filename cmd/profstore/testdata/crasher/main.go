// Command crasher records itself and dies: crasher STORE VERSION HOW VALUE.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/profstore/profstore/store/recorder"
)

// A later version has more lines here.

func main() {
	rec, err := recorder.Start(os.Args[1], &recorder.Options{Name: "crasher", Labels: map[string]string{"version": os.Args[2]}})
	if err != nil {
		panic(err)
	}
	defer rec.Stop()
	slog.SetDefault(slog.New(recorder.LogHandler(nil)))
	value := os.Args[4]
	slog.Info("starting", "with", value)
	for range len(value) { // which changes the numbers of later goroutines
		go time.Sleep(time.Hour)
	}
	switch os.Args[3] {
	case "map":
		go addPrice(nil, value)
	case "index":
		fmt.Println(pickItem(make([]int, len(value)), 100+len(value)))
	case "panic":
		findUser(value)
	case "overflow":
		debug.SetMaxStack(len(value) << 16)
		ping(len(value))
	case "unlock":
		release(&sync.Mutex{})
	case "indent":
		indent(-len(value))
	case "underline":
		underline(-len(value))
	case "log.Fatal":
		log.Fatalf("cannot read the settings of %s", value)
	case "error":
		slog.Error("lost the database", "err", errors.New(value))
		os.Exit(1)
	case "exit":
		code, _ := strconv.Atoi(value)
		recorder.Exit(code)
	case "vanish":
		os.Exit(0)
	case "deadlock":
		deadlock()
	}
	time.Sleep(time.Hour)
}

func addPrice(prices map[string]int, item string) { prices[item] = 1 }
func pickItem(items []int, i int) int             { return items[i] }
func findUser(name string)                        { panic(fmt.Sprintf("no user %s at %p", name, &name)) }
func release(mu *sync.Mutex)                      { mu.Unlock() }
func indent(n int)                                { fmt.Println(strings.Repeat(" ", n)) }
func underline(n int)                             { fmt.Println(strings.Repeat("-", n)) }

func ping(n int) int { return pong(n+1) + len(strconv.Itoa(n)) }
func pong(n int) int { return ping(n+1) + len(fmt.Sprint(n)) }

var (
	accounts, ledger sync.Mutex
	bothLocked       sync.WaitGroup
)

func pay(http.ResponseWriter, *http.Request) {
	accounts.Lock()
	bothLocked.Done()
	bothLocked.Wait()
	ledger.Lock() // pay's lock site
}

func refund(http.ResponseWriter, *http.Request) {
	ledger.Lock()
	bothLocked.Done()
	bothLocked.Wait()
	accounts.Lock() // refund's lock site
}

func deadlock() {
	mux := http.NewServeMux()
	mux.HandleFunc("/pay", pay)
	mux.HandleFunc("/refund", refund)
	url := httptest.NewServer(recorder.Middleware(mux)).URL
	bothLocked.Add(2)
	go http.Get(url + "/pay")
	go http.Get(url + "/refund")
	bothLocked.Wait()
	for range 5 {
		go http.Get(url + "/pay")
	}
	for stacks := make([]byte, 1<<20); bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("[sync.Mutex.Lock")) < 7; {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println("deadlocked")
}
