package tcp

import "testing"

// Three ways to begin. Each leaves an MSS of 1000, a round trip of 100 ms and a time-out of 300 ms.
const (
	withSACK       = "connect; > S 0; wait 100ms; < S 0 ack 1 mss 1000 sackok; > . 1 ack 1;"
	withoutSACK    = "connect; > S 0; wait 100ms; < S 0 ack 1 mss 1000; > . 1 ack 1;"
	withTimestamps = "connect; > S 0; wait 100ms; < S 0 ack 1 mss 1012 sackok ts 50; > . 1 ack 1 ts 100 echo 50;"
)

func TestOpening(t *testing.T) {
	play(t, []script{
		{"a SYN offers every option", `
			connect; > S 0 win 10000 mss 1460 sackok scale 7 ts 0; state SYN-SENT
			< S 0 ack 1; > . 1 ack 1; state ESTAB; idle`},
		{"a SYN is sent again ever later until it gives up", `
			connect; > S 0; wait 1s; > S 0; wait 2s; > S 0; wait 4s; > S 0
			skip 119s; state SYN-SENT; wait 1s; state CLOSED; error timeout; idle`},
		{"a lost SYN leaves a small window and a long time-out", `
			connect; > S 0; wait 1s; > S 0; < S 0 ack 1 mss 1000; > . 1
			write 2000; > . 1:1001; wait 3s; > . 1:1001`},
		{"only a reset that answers the SYN refuses it", `
			connect; > S 0; < R 0 = ignored; < R 0 ack 2; state SYN-SENT; < R 0 ack 1; state CLOSED; error refused`},
		{"an answer to another SYN is refused", `connect; > S 0; < S 0 ack 7 = refused; < . 0 ack 1 = ignored; state SYN-SENT`},
		{"a passive open", `
			accept S 0 mss 1000 sackok scale 2 ts 9; > S 0 ack 1 sackok scale 7 ts 0 echo 9; state SYN-RECV
			< . 1 ack 2 = refused; < . 1:11 ack 1; > . 1 ack 11; state ESTAB; read 10`},
		{"a repeated SYN is answered again", `accept S 0; > S 0 ack 1; < S 0; > S 0 ack 1`},
		{"a half-open connection gives up", `
			accept S 0; > S 0 ack 1; wait 1s; > S 0 ack 1; skip 61s; state SYN-RECV; wait 1s; state CLOSED`},
		{"a half-open connection is reset", `accept S 0; > S 0 ack 1; < R 1; state CLOSED`},
		{"a repeated answer is acknowledged again", withSACK + `< S 0 ack 1; > . 1 ack 1; state ESTAB`},
		{"both ends open at once", `
			connect; > S 0; < S 0 mss 1000; > S 0 ack 1; state SYN-RECV
			< S 0 ack 1; > . 1 ack 1; state ESTAB; write 10; > . 1:11`},
		{"a FIN waits for the handshake", `accept S 0; > S 0 ack 1; shutdown; < . 1 ack 1; > F 1; state FIN-WAIT-1`},
		{"no MSS means 536", `connect; > S 0; < S 0 ack 1; > . 1; write 1072; > . 1:1073 by 536`},
		{"a tiny MSS is not believed", `connect; > S 0; < S 0 ack 1 mss 1; > . 1; write 128; > . 1:129 by 64`},
		{"windows are scaled, except in a SYN", `
			buffer 1280000; connect; > S 0 win 65535; < S 0 ack 1 mss 1000 scale 3 win 1000; > . 1 win 10000
			write 9000; > . 1:1001; < . 1 ack 1001 win 250; > . 1001:3001 by 1000`},
	})
}

func TestClosing(t *testing.T) {
	const timeWait = withSACK + "shutdown; > F 1; < F 1 ack 2; > . 2 ack 2; state TIME-WAIT;"
	play(t, []script{
		{"this end first", withSACK + `
			shutdown; > F 1; state FIN-WAIT-1; < . 1 ack 2; state FIN-WAIT-2; idle
			< . 1:11 ack 2; > . 2 ack 11; read 10; < F 11 ack 2; > . 2 ack 12; state TIME-WAIT
			wait 59s; state TIME-WAIT; wait 1s; state CLOSED; error none`},
		{"the peer first", withSACK + `
			< F 1 ack 1; > . 1 ack 2; state CLOSE-WAIT; write 10; > . 1:11
			shutdown; > F 11; state LAST-ACK; < . 2 ack 11; state LAST-ACK; < . 2 ack 12; state CLOSED; error none`},
		{"both at once", withSACK + `shutdown; > F 1; < F 1 ack 1; > . 2 ack 2; state CLOSING; < . 2 ack 2; state TIME-WAIT`},
		{"a lost FIN goes again with its data", withSACK + `write 10; > . 1:11; shutdown; > F 11; wait 300ms; > F 1:11`},
		{"a FIN waits for the gap before it", withSACK + `
			< F 11:21 ack 1; > . 1 ack 1 sack 11:21; state ESTAB; < . 1:11 ack 1; > . 1 ack 22; state CLOSE-WAIT; read 20`},
		{"data after a FIN is not taken", withSACK + `< F 1 ack 1; > . 1 ack 2; < . 2:12 ack 1; > . 1 ack 2; unread 0`},
		{"TIME-WAIT answers a repeated FIN", timeWait + `wait 1s; < F 1 ack 2; > . 2 ack 2`},
		{"TIME-WAIT outlasts a reset", timeWait + `< R 2 = ignored; state TIME-WAIT`},
		{"to close with data unread resets", withSACK + `< . 1:11 ack 1; > . 1 ack 11; close; > R 1; state CLOSED`},
		{"data for an orphan resets", withSACK + `close; > F 1; < . 1:11 ack 2; > R 2; state CLOSED`},
		{"an orphan waits a minute for a FIN", withSACK + `close; > F 1; < . 1 ack 2; wait 1m; > R 2; state CLOSED`},
		{"a shut window does not keep an orphan", withSACK + `
			< . 1 ack 1 win 0; write 10; close; skip 50s; < . 1 ack 1; skip 10s; state CLOSED`},
		{"an abort drops what is unsent", withSACK + `write 10; > . 1:11; abort; > R 11; idle; < . 1 ack 11 = refused`},
		{"a reset leaves what has arrived", withSACK + `< . 1:11 ack 1; > . 1 ack 11; < R 11; error reset; read 10`},
		{"a reset after a FIN does not spoil the stream", withSACK + `< F 1 ack 1; > . 1 ack 2; < R 2; error pipe`},
		{"nor does it after both FINs", withSACK + `< F 1 ack 1; > . 1 ack 2; shutdown; > F 1; < R 2; error pipe`},
	})
}

func TestBlindAttacksFail(t *testing.T) {
	play(t, []script{
		{"a reset in the window is challenged", withSACK + `< R 2 = ignored; > . 1 ack 1; state ESTAB; < R 1; error reset`},
		{"a reset outside the window gets no answer", withSACK + `< R 10002; < R -5; state ESTAB`},
		{"a SYN is challenged", withSACK + `< S 1; > . 1 ack 1; state ESTAB`},
		{"challenges are spaced out", withSACK + `< R 2; > . 1; < R 3; < S 9; wait 100ms; < R 4; > . 1`},
		{"data that acknowledges the future", withSACK + `< . 1:11 ack 2 = ignored; > . 1 ack 1; unread 0`},
		{"data that acknowledges the distant past", withSACK + `
			< . 1:11 ack -60000 = ignored; > . 1 ack 1; < . 1:11 ack -59999 = taken; > . 1 ack 11`},
		{"data that acknowledges nothing", withSACK + `< . 1:11 = ignored; unread 0`},
		{"data half a lap away", withSACK + `< . 2147483645:2147483655 ack 1 = ignored; > . 1 ack 1; unread 0`},
		{"blocks for what was never sent", withSACK + `
			write 1000; > . 1:1001; < . 1 ack 1 sack 2001:9001 sack 501:101 sack -900:901; wait 300ms; > . 1:1001`},
	})
}

func TestTimestamps(t *testing.T) {
	play(t, []script{
		{"an old one is refused", withTimestamps + `< . 1:11 ack 1 ts 49 = ignored; > . 1 ack 1 echo 50; unread 0`},
		{"but not after 24 days", withTimestamps + `wait 577h; < . 1:11 ack 1 ts 49; > . 1 ack 11 echo 49`},
		{"nor on a reset", withTimestamps + `< R 1 ts 3; error reset`},
		{"that which fills a gap is echoed", withTimestamps + `
			< . 11:21 ack 1 ts 60; > . 1 ack 1 echo 50 sack 11:21; < . 1:11 ack 1 ts 70; > . 1 ack 21 echo 70`},
		{"an echo times a segment that was sent twice", withTimestamps + `
			write 10; > . 1:11 ts 100; wait 300ms; > . 1:11 ts 400; wait 100ms; < . 1 ack 11 ts 60 echo 400
			write 10; > . 11:21; wait 300ms; > . 11:21`},
	})
}

func TestReceiving(t *testing.T) {
	play(t, []script{
		{"gaps are reported, the newest block first", withSACK + `
			< . 101:201 ack 1; > . 1 ack 1 sack 101:201
			< . 501:601 ack 1; > . 1 ack 1 sack 501:601 sack 101:201
			< . 301:401 ack 1; > . 1 ack 1 sack 301:401 sack 501:601 sack 101:201
			< . 201:301 ack 1; > . 1 ack 1 sack 101:401 sack 501:601
			< . 1:151 ack 1; > . 1 ack 401 sack 501:601
			< . 351:701 ack 1; > . 1 ack 701; read 700`},
		{"not to a peer without SACK", withoutSACK + `< . 101:201 ack 1; > . 1 ack 1; < . 1:101 ack 1; > . 1 ack 201; read 200`},
		{"blocks take room from data", withSACK + `< . 101:201 ack 1; > . 1 sack 101:201; write 988; > . 1:989 sack 101:201; write 989; > . 989:1978 by 988 sack 101:201`},
		{"a repeat is acknowledged and not kept", withSACK + `< . 1:11 ack 1; > . 1 ack 11; < . 1:6 ack 1; > . 1 ack 11; unread 10`},
		{"a full buffer shuts the window, and reading opens it by a segment", withSACK + `
			< . 1:10501 ack 1; > . 1 ack 10001 win 0; < . 10001:10002 ack 1; > . 1 ack 10001 win 0
			read 999; read 1; > . 1 ack 10001 win 1000`},
		{"a shut window still takes acknowledgements", withSACK + `
			write 10; > . 1:11; < . 1:10001 ack 1; > . 11 win 0; < . 10001 ack 11; idle`},
		{"in a conversation an acknowledgement waits for the answer", withSACK + `
			< . 1:11 ack 1; > . 1 ack 11; write 5; > . 1:6
			< . 11:21 ack 6; write 5; > . 6:11 ack 21
			< . 21:31 ack 11; wait 40ms; > . 11 ack 31
			< . 31:41 ack 11; > . 11 ack 41`},
		{"but not past two full segments", withSACK + `
			< . 1:11 ack 1; > . 1 ack 11; write 5; > . 1:6; < . 11:1011 ack 6; < . 1011:2011 ack 6; > . 6 ack 2011`},
	})
}

func TestReceivingWithLittleMemory(t *testing.T) {
	play(t, []script{
		{"with none, data is dropped", withSACK + `hog 1024; < . 1:11 ack 1 = dropped; > . 1 ack 1; hog 0; < . 1:11 ack 1; > . 1 ack 11`},
		{"a hoarder's window is taken back", `buffer 60000;` + withSACK + `
			< . 1:20001 ack 1; > . 1 win 40000; hog 512; < . 20001:21001 ack 1 = dropped; > . 1 ack 20001 win 0
			read 20000; > . 1 win 15104`},
		{"a reader that keeps up may still have a gap", withSACK + `hog 512; < . 101:201 ack 1 = taken; > . 1 ack 1 sack 101:201`},
		{"single bytes behind a gap count for their buffers", `buffer 2000;` + withoutSACK + `
			< . 2:3 ack 1; > . 1; < . 3:4 ack 1; > . 1; < . 4:5 ack 1; > . 1; < . 5:6 ack 1 = dropped; > . 1`},
	})
}

func TestSending(t *testing.T) {
	play(t, []script{
		{"slow start begins with ten segments", withSACK + `
			write 30000; > . 1:10001 by 1000; < . 1 ack 2001; > . 10001:14001 by 1000; cwnd 12000`},
		{"a window that is not filled does not grow", withSACK + `write 2000; > . 1:2001 by 1000; < . 1 ack 2001; cwnd 10000; idle`},
		{"a window shrinks while it is idle", withSACK + `
			write 11000; > . 1:10001 by 1000; < . 1 ack 10001; > . 10001:11001; < . 1 ack 11001
			wait 1s; write 20000; > . 11001:21001 by 1000`},
		{"a link that cuts gets bursts", `burst 4500;` + withSACK + `write 20000; > . 1:10001 by 4000`},
		{"Nagle's rule allows one small segment", withSACK + `nagle; write 10; > . 1:11; write 10; write 10; < . 1 ack 11; > . 11:31`},
		{"a sliver of window waits", withSACK + `
			< . 1 ack 1 win 1100; write 3000; > . 1:1001; < . 1 ack 1001 win 100; > . 1001:1101`},
		{"an overtaken segment does not narrow the window", withSACK + `
			< . 11:21 ack 1 win 1000; > . 1 sack 11:21; < . 1:11 ack 1 win 0; > . 1 ack 21; write 10; > . 1:11`},
		{"but may widen it", withSACK + `
			< . 11:21 ack 1 win 0; > . 1 sack 11:21; write 10; < . 1 ack 1 win 1000; > . 1:11 sack 11:21`},
	})
}

func TestShutWindow(t *testing.T) {
	const shut = withSACK + "< . 1 ack 1 win 0; write 10;"
	play(t, []script{
		{"is probed ever later", shut + `wait 300ms; > . 0; < . 1 ack 1; wait 600ms; > . 0; < . 1 ack 1 win 500; > . 1:11; wait 300ms; > . 1:11`},
		{"lasts while the peer answers", shut + `skip 10m; < . 1 ack 1; skip 10m; < . 1 ack 1; skip 10m; state ESTAB`},
		{"ends when it does not", shut + `skip 15m; error timeout`},
		{"is probed once all is acknowledged", withSACK + `
			< . 1 ack 1 win 1000; write 2000; > . 1:1001; wait 100ms; < . 1 ack 1001 win 0; wait 300ms; > . 1000`},
		{"loses what was on its way", withSACK + `
			write 2000; > . 1:2001 by 1000; < . 1 ack 1001 win 0; < . 1 ack 1001 win 5000; > . 1001:2001`},
		{"is respected by acknowledgements", withSACK + `
			write 2000; > . 1:2001 by 1000; < . 1:11 ack 1001 win 0; > . 1001 ack 11`},
	})
}

func TestRecovery(t *testing.T) {
	const ten = "write 10000; > . 1:10001 by 1000; wait 100ms;"
	play(t, []script{
		{"three sacked segments halve the window", withSACK + ten + `
			< . 1 ack 1 sack 1001:2001; < . 1 ack 1 sack 1001:3001; < . 1 ack 1 sack 1001:4001; > . 1:1001; cwnd 5000
			< . 1 ack 10001; cwnd 5000; idle`},
		{"only the gaps go again", withSACK + ten + `
			< . 1 ack 1 sack 1001:3001 sack 4001:6001 sack 7001:10001; > . 1:1001; > . 3001:4001; > . 6001:7001; cwnd 5000`},
		{"repairs keep within the window", withSACK + ten + `
			< . 1 ack 1 sack 7001:10001; > . 1:5001 by 1000; < . 1 ack 1001; > . 5001:6001`},
		{"a lost repair is noticed without a time-out", withSACK + ten + `
			< . 1 ack 1 sack 1001:10001; > . 1:1001; write 2000; > . 10001:12001 by 1000
			< . 1 ack 1 sack 1001:11001; < . 1 ack 1 sack 1001:12001; > . 1:1001; cwnd 5000`},
		{"a late segment is not sent again", withSACK + ten + `
			< . 1 ack 1 sack 1001:2001; wait 24ms; < . 1 ack 2001; wait 100ms; cwnd 10000`},
		{"unless it is a quarter of a round trip late", withSACK + ten + `< . 1 ack 1 sack 1001:2001; wait 25ms; > . 1:1001`},
		{"afterwards the window grows by a segment in each", withSACK + ten + `
			< . 1 ack 1 sack 1001:10001; > . 1:1001; < . 1 ack 10001
			write 20000; > . 10001:15001 by 1000; < . 1 ack 15001; > . 15001:21001 by 1000`},
		{"a tail is probed, and the answer shows the loss", withSACK + `
			write 3000; > . 1:3001 by 1000; wait 202ms; > . 2001:3001
			wait 100ms; < . 1 ack 1 sack 2001:3001; wait 25ms; > . 1:2001 by 1000`},
		{"a tail is probed only once", withSACK + `write 3000; > . 1:3001 by 1000; wait 202ms; > . 2001:3001; wait 300ms; > . 1:1001; cwnd 1000`},
		{"a time-out forgets what was sacked", withSACK + `
			write 4000; > . 1:4001 by 1000; < . 1 ack 1 sack 1001:4001; > . 1:1001; wait 202ms; > . 1:1001
			wait 300ms; > . 1:1001; < . 1 ack 1001; > . 1001:3001 by 1000`},
		{"NewReno repairs a gap for each partial acknowledgement", withoutSACK + ten + `
			< . 1 ack 1; < . 1 ack 1; < . 1 ack 1; > . 1:1001; cwnd 5000
			< . 1 ack 4001; > . 4001:5001; < . 1 ack 10001; cwnd 5000; idle`},
		{"so it does for a peer that agrees to SACK and sends no blocks", withSACK + ten + `
			< . 1 ack 1; < . 1 ack 1; < . 1 ack 1; > . 1:1001; < . 1 ack 4001; > . 4001:5001`},
		{"two duplicates let new data go", withoutSACK + `
			write 20000; > . 1:10001 by 1000; < . 1 ack 1; > . 10001:11001; < . 1 ack 1; > . 11001:12001; < . 1 ack 1; > . 1:1001`},
		{"news of the window is no duplicate", withoutSACK + ten + `< . 1 ack 1 win 20000; < . 1 ack 1 win 30000; < . 1 ack 1 win 40000; cwnd 10000`},
	})
}

func TestTimers(t *testing.T) {
	const one = withoutSACK + "write 10; > . 1:11;"
	play(t, []script{
		{"time-outs double until it gives up", one + `
			wait 300ms; > . 1:11; wait 600ms; > . 1:11; wait 1200ms; > . 1:11; skip 897s; state ESTAB; skip 1s; error timeout`},
		{"a doubled time-out stays until a round trip is measured", one + `
			wait 300ms; > . 1:11; wait 200ms; < . 1 ack 11; write 10; > . 11:21; wait 600ms; > . 11:21`},
		{"a program may give up sooner", one + `usertimeout 500ms; wait 300ms; > . 1:11; wait 200ms; > R 11; error timeout`},
		{"keep-alives go unanswered", withSACK + `keepalive; wait 10s; > . 0; wait 1s; > . 0; wait 1s; > . 0; wait 1s; > R 1; error timeout`},
		{"a keep-alive is answered", withSACK + `keepalive; wait 10s; > . 0; < . 1 ack 1; wait 10s; > . 0`},
		{"keep-alives begun late are still spaced out", withSACK + `wait 1h; keepalive; wait 0s; > . 0; wait 1s; > . 0`},
		{"the peer's keep-alive is answered", withSACK + `< . 0 ack 1; > . 1 ack 1`},
	})
}

func TestICMP(t *testing.T) {
	play(t, []script{
		{"an error ends a handshake", `connect; > S 0; unreachable 1; state SYN-SENT; unreachable 0; error unreachable`},
		{"later it only explains a time-out", withSACK + `write 10; > . 1:11; unreachable 1; error none; skip 15m; error unreachable`},
		{"a narrower path has all sent again", withSACK + `write 2000; > . 1:2001 by 1000; toobig 1 800; > . 1:2001 by 800; cwnd 10000`},
		{"but not for a wrong number or a wider path", withSACK + `write 1000; > . 1:1001; toobig 1001 800; toobig 1 1200; write 1000; > . 1001:2001`},
	})
}
