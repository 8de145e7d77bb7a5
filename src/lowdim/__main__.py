from lowdim.cli.main import main

main()
