package child

import (
	"bytes"
	"errors"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The relay begins here, so that it is spared the start-up of the rest of the program.
func init() {
	if len(os.Args) == 1 && os.Args[0] == relayName {
		relayMain()
		os.Exit(0)
	}
}

func relayMain() {
	// Under its own name, it is not hit by what is meant for profstore.
	_ = os.WriteFile("/proc/self/comm", []byte(relayName), 0)
	closeInherited()
	got := map[syscall.Signal]chan os.Signal{}
	for _, s := range forwarded() {
		got[s.(syscall.Signal)] = make(chan os.Signal, 8)
		signal.Notify(got[s.(syscall.Signal)], s)
	}
	signal.Ignore(unix.SIGPIPE, unix.SIGXFSZ)
	_ = unix.SetNonblock(relayInput, true) // for deadlines
	input, control := os.NewFile(relayInput, "input"), os.NewFile(relayControl, "control")
	var work sync.WaitGroup
	work.Go(func() { answer(control, got, input) })
	copies := make(chan []byte, 256)
	work.Go(func() {
		for data := range copies {
			_, _ = os.Stdout.Write(data) // its reader may have been killed
		}
		_ = unix.Close(relayCopy)
	})
	pass(input, copies)
	work.Wait()
}

// closeInherited closes the descriptors that were meant for the child, such as listening sockets.
func closeInherited() {
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > relayControl && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

func answer(control *os.File, got map[syscall.Signal]chan os.Signal, input *os.File) {
	message := []byte{0}
	_, err := control.Write(message)
	for err == nil {
		if _, err = control.Read(message); err != nil {
			return
		}
		if message[0] == flushRequest {
			_ = input.SetReadDeadline(time.Now()) // it is closed if all has been passed on
			continue
		}
		if !arrives(got[syscall.Signal(message[0])]) {
			message[0] = 0
		}
		_, err = control.Write(message)
	}
}

// arrives waits a little, since systemd signals the members of a group one by one. It does so in
// steps, of which a stall on a busy machine uses up only one.
func arrives(s <-chan os.Signal) bool {
	const steps, step = 6, 5 * time.Millisecond
	for range steps {
		awaitDelivery()
		select {
		case <-s:
			return true
		case <-time.After(step):
		}
	}
	return false
}

// pass copies until every writer has closed the pipe. It closes copies then, or after a flush.
func pass(input *os.File, copies chan []byte) {
	endCopies := func() {
		if copies != nil {
			close(copies)
			copies = nil
		}
	}
	defer endCopies()
	defer input.Close()
	buffer := make([]byte, 64<<10)
	flushing, unflushed := false, 0
	for {
		n, err := input.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			flushing, err = true, input.SetReadDeadline(time.Time{})
			unflushed, _ = unix.IoctlGetInt(relayInput, unix.TIOCINQ)
		}
		if err != nil {
			return
		}
		if n > 0 {
			err = writeStderr(buffer[:n])
			offer(copies, buffer[:n])
		}
		if errors.Is(err, unix.EPIPE) {
			return // now the child learns of it, as it would have
		}
		if unflushed -= n; flushing && unflushed <= 0 {
			endCopies()
		}
	}
}

// writeStderr waits even if another holder of the file has made it non-blocking.
func writeStderr(data []byte) error {
	for {
		n, err := os.Stderr.Write(data)
		if !errors.Is(err, unix.EAGAIN) {
			return err
		}
		data = data[n:]
		_, _ = unix.Poll([]unix.PollFd{{Fd: 2, Events: unix.POLLOUT}}, -1) // the next write tells
	}
}

// offer drops the oldest copy if there is no room: the child does not wait for the recording, and
// its last words matter most.
func offer(copies chan []byte, data []byte) {
	if copies == nil {
		return
	}
	if len(copies) == cap(copies) {
		select {
		case <-copies:
		default:
		}
	}
	copies <- bytes.Clone(data)
}
