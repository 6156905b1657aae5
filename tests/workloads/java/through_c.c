/* The native half of Mixed.java. It declares what it uses of JNI, so that it needs no JDK. */

enum { GET_STATIC_METHOD_ID = 113, CALL_STATIC_VOID_METHOD = 141 };

typedef void (**environment)(void);
typedef void *method_finder(environment *, void *, const char *, const char *);
typedef void method_caller(environment *, void *, void *, ...);

static volatile unsigned long sink;

__attribute__((noinline)) static void spin_in_c(void) {
    for (unsigned round = 0; round < 20000; round++)
        sink = sink * 3 + round;
}

void Java_demo_Mixed_throughC(environment *jni, void *class) {
    void *method = ((method_finder *)(*jni)[GET_STATIC_METHOD_ID])(jni, class, "calledBack", "()V");
    ((method_caller *)(*jni)[CALL_STATIC_VOID_METHOD])(jni, class, method);
    spin_in_c();
    sink++;
}
