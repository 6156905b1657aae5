package demo;

/** Spends 75% of its time under heavy and 25% under light, once its input has ended. */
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

    static void turn() {
        heavy(); // turn's line
        light();
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("ready");
        System.in.read();
        for (Budget.start(arguments[0]); Budget.lasts();)
            turn();
    }
}
