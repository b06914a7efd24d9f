// Ledger keeps rows in an SQLite database, in a way that shows a lost or half-done write.
//
//	ledger commit FILE JOURNAL   adds rows in a transaction, from several connections
//	ledger die FILE JOURNAL      changes every row, and is killed before it commits
//	ledger hang FILE JOURNAL     the same, but says so and waits to be killed
//	ledger audit FILE JOURNAL    prints SQLite's verdict on the file, and the rows' count and sum
//
// JOURNAL is SQLite's journal_mode: delete or wal.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"
	"sync"
	"syscall"
	"time"

	_ "modernc.org/sqlite"
)

const writers, rowsEach = 4, 500

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: ledger commit|die|hang|audit FILE JOURNAL")
	}
	// With so small a cache, a transaction reaches the file long before it commits.
	db, err := sql.Open("sqlite", os.Args[2]+"?_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=cache_size(10)&_pragma=journal_mode("+os.Args[3]+")")
	check(err)
	switch os.Args[1] {
	case "commit":
		commit(db)
	case "die":
		spoil(db)
		check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	case "hang":
		spoil(db)
		fmt.Println("in a transaction")
		time.Sleep(time.Hour)
	case "audit":
		audit(db)
	}
	check(db.Close())
}

func commit(db *sql.DB) {
	_, err := db.Exec("CREATE TABLE IF NOT EXISTS entries (amount INTEGER, note BLOB)")
	check(err)
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			tx, err := db.Begin()
			check(err)
			for range rowsEach {
				_, err := tx.Exec("INSERT INTO entries VALUES (3, randomblob(500))")
				check(err)
			}
			check(tx.Commit())
		})
	}
	all.Wait()
}

// spoil commits one more row, and then leaves a large transaction open.
func spoil(db *sql.DB) {
	_, err := db.Exec("INSERT INTO entries VALUES (1, NULL)")
	check(err)
	tx, err := db.Begin()
	check(err)
	_, err = tx.Exec("UPDATE entries SET amount = -1000, note = randomblob(600)")
	check(err)
}

func audit(db *sql.DB) {
	var verdict string
	var count, sum int
	check(db.QueryRow("PRAGMA integrity_check").Scan(&verdict))
	check(db.QueryRow("SELECT count(*), sum(amount) FROM entries").Scan(&count, &sum))
	fmt.Println(verdict, count, sum)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
