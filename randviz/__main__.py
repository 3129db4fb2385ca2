from randviz.cli import main

main()
