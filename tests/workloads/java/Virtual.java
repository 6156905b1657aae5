package demo;

/** Computes in a virtual thread that often leaves its carrier. Needs JDK 21 to run. */
public class Virtual {
    static void task(long end) {
        while (System.nanoTime() < end) {
            Mixed.spin(200_000);
            Thread.yield();
        }
    }

    public static void main(String[] arguments) throws Exception {
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        Runnable task = () -> task(end);
        Object thread = Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        ((Thread) thread).join();
    }
}
