from dedup_cli.main import main

main()
