// words SECONDS: counts, sorts and encodes made-up words in goroutines, which keeps the collector busy.
package main

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"strconv"
	"sync"
	"time"
)

func countWords() int {
	counts := map[string]int{}
	for turn := 0; turn < 20000; turn++ {
		counts[fmt.Sprintf("word%x", rand.Intn(4096))]++
	}
	text, _ := json.Marshal(counts)
	return len(text)
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	end := time.Now().Add(time.Duration(seconds * float64(time.Second)))
	for time.Now().Before(end) {
		var group sync.WaitGroup
		for worker := 0; worker < 4; worker++ {
			group.Add(1)
			go func() {
				defer group.Done()
				countWords()
			}()
		}
		group.Wait()
	}
}
