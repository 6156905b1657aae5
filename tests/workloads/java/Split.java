package demo;

/** Spends 75% of its time under heavy and 25% under light, for the seconds given. */
public class Split {
    static long state = 1;

    static void work(long rounds) {
        long value = state;
        for (long round = 0; round < rounds; round++)
            value = (value ^ value >>> 7) * 6364136223846793005L + round; // work's line
        state = value;
    }

    static void heavy() {
        work(300_000); // heavy's line
    }

    static void light() {
        work(100_000);
    }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        System.out.println("ready");
        while (System.nanoTime() < end) {
            heavy(); // main's line
            light();
        }
    }
}
