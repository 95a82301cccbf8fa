// Compiling this file at launch gives the CPU and allocation samples.
public class Work {
    static void enter() {
        synchronized (Work.class) {}
    }

    public static void main(String[] args) throws Exception {
        Thread waiter = new Thread(Work::enter, "waiter");
        synchronized (Work.class) {
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            Thread.sleep(100);
        }
        waiter.join();
    }
}
