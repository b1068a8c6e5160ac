package bptl;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** Starts whichever engine is on the class path, with its REST API and a database in memory. */
@SpringBootApplication
public class TestEngine {
    public static void main(String[] arguments) {
        SpringApplication.run(TestEngine.class, arguments);
    }
}
