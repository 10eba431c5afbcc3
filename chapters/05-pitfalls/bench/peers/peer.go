// The work of the benchmarks in the folder above, done by goroutines.
//
// Each command but serve prints the nanoseconds that one operation took. Like corobook there, it
// runs on one processor. Everything else is Go's default.
package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const operations = 400_000

// timed calls work twice, and prints the time of an operation in the second, warm call.
func timed(count int, work func()) {
	work()
	start := time.Now()
	work()
	fmt.Println(float64(time.Since(start).Nanoseconds()) / float64(count))
}

// Go never turns a call into a jump, so these are four frames.
//
//go:noinline
func yieldFromDepth(depth int) {
	if depth == 1 {
		runtime.Gosched()
	} else {
		yieldFromDepth(depth - 1)
	}
}

func yield(goroutines int) {
	for other := 1; other < goroutines; other++ {
		go func() {
			for {
				yieldFromDepth(4)
			}
		}()
	}
	rounds := operations/goroutines + 1
	timed(rounds*goroutines, func() {
		for round := 0; round < rounds; round++ {
			yieldFromDepth(4)
		}
	})
}

func spawnAndJoin() {
	var running sync.WaitGroup
	body := func() { running.Done() }
	timed(operations, func() {
		for i := 0; i < operations; i++ {
			running.Add(1)
			go body()
			running.Wait()
		}
	})
}

func channel() {
	there, back := make(chan int, 1), make(chan int, 1)
	go func() {
		for number := range there {
			back <- number + 1
		}
	}()
	timed(operations, func() {
		for number := 0; number < operations; number = <-back {
			there <- number
		}
	})
}

func residentBytes() int {
	file, err := os.Open("/proc/self/statm")
	check(err)
	defer file.Close()
	var reserved, resident int
	_, err = fmt.Fscan(bufio.NewReader(file), &reserved, &resident)
	check(err)
	return resident * os.Getpagesize()
}

// parked also prints the resident bytes of each goroutine.
func parked(count int) {
	never := make(chan struct{})
	var starting sync.WaitGroup
	body := func() {
		starting.Done()
		<-never
	}
	before, start := residentBytes(), time.Now()
	starting.Add(count)
	for i := 0; i < count; i++ {
		go body()
	}
	starting.Wait()
	each := float64(time.Since(start).Nanoseconds()) / float64(count)
	fmt.Println(each, float64(residentBytes()-before)/float64(count))
}

func echo(connection net.Conn) {
	defer connection.Close()
	buffer := make([]byte, 1024)
	for {
		size, err := connection.Read(buffer)
		if err != nil {
			return
		}
		if _, err := connection.Write(buffer[:size]); err != nil {
			return
		}
	}
}

func serve() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println("listening on", listener.Addr())
	for {
		connection, err := listener.Accept()
		check(err)
		go echo(connection)
	}
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "go-peer:", err)
		os.Exit(1)
	}
}

func main() {
	runtime.GOMAXPROCS(1)
	words := append(os.Args[1:], "", "")
	count, _ := strconv.Atoi(words[1])
	switch command := words[0]; {
	case command == "yield" && count > 0:
		yield(count)
	case command == "parked" && count > 0:
		parked(count)
	case command == "spawn_join":
		spawnAndJoin()
	case command == "channel":
		channel()
	case command == "serve":
		serve()
	default:
		fmt.Fprintln(os.Stderr, "Usage: go-peer yield N | parked N | spawn_join | channel | serve")
		os.Exit(2)
	}
}
