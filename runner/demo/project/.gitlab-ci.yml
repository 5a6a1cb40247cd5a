test:
  script:
    - sh test.sh
