<testsuites tests="2"><testsuite failures="1"><testcase classname="a" name="b"><failure/></testcase>
<testcase status="notrun"><skipped/></testcase></testsuite></testsuites>
