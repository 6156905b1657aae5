// Shares its time between inlined methods and a generic function.
package main

type counter struct{ total uint64 }

func (c *counter) leaf(step uint64) {
	c.total = c.total*c.total/(step|1) + step // line: leaf
}

func (c *counter) middle(step uint64) {
	c.leaf(step)
}

//go:noinline
func outer(c *counter) {
	for step := uint64(0); step < 200000; step++ {
		c.middle(step)
	}
}

//go:noinline
func generic[T int32 | float64](value T) T {
	for step := T(1); step < 200000; step++ {
		value = value/step + step
	}
	return value
}

func main() {
	var c counter
	for round := 0; round < 60; round++ {
		outer(&c)
		generic[int32](1)
		generic[float64](1)
	}
}
