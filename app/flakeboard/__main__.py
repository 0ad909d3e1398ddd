from flakeboard.cli import main

main()
