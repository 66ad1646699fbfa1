"""examples/placement."""
from harness import BUILD, main
from session import Session

PROGRAM = BUILD / "examples/placement/placement"


class Example(Session):
    def executors(self):
        return {each["name"]: len(each["workers"]) for each in self.ask("executor", "list")}

    def test_it_uses_a_reserved_core_and_gives_it_back(self):
        times = r" +mean +[\d.]+ ms, worst +[\d.]+ ms\n"
        self.assertRegex(self.succeed(PROGRAM, "2"), rf"\Adefault{times}placement-example{times}\Z")
        self.until(lambda: self.executors() == {"default": 2})
        self.until(lambda: self.ask("status")["jobs_canceled"] == 4)

    def test_it_says_why_it_cannot_run(self):
        self.refuse(2, "ROUNDS must be", PROGRAM, "0")
        self.cli("executor", "create", "other")
        self.refuse(1, "cannot reserve a core: .*can spare 0", PROGRAM)
        self.assertEqual(self.executors(), {"default": 1, "other": 1})


if __name__ == "__main__":
    main()
